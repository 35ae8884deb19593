model: 1
task: segment
classes:
- background
- gear
threshold: 0.5
tile: 1024
stride: 32
context: 0
size:
- 320
- 320
fit: letterbox
reflectance: true
sha256:
  model.onnx: d4cc7cb2530fb63de7d985fab34147406ae0fb15ffa41d901e3cb3bb36732743
  model.int8.onnx: 29cb7d3c8098edc8ff2a8fdaa0156cc06ffcc6c2b66d785ee6339c0a9f5a505f
  reference.npz: 5b9eb2a33411c5b61a5e5df69715549ef2a149499f5927a6e5dedaffe165091e
network: joint
width: 12
trained_on:
  data: gears
  pictures: 3540
  from: random weights
  crop: 320
  batch: 8
  minutes: 5.7
  steps: 2130
  chosen_step: 2130
  seed: 0
scores:
  held_out:
    f32:
      pictures: 60
      defective: 60
      escapes: 1
      false_rejects: 0
      auroc:
      defect_iou: 0.768
      pixel_accuracy: 0.9449
      classes:
        gear:
          iou: 0.768
          precision: 0.862
          recall: 0.8757
          f1: 0.8688
  val:
    f32:
      pictures: 40
      defective: 40
      escapes: 0
      false_rejects: 0
      auroc:
      defect_iou: 0.7791
      pixel_accuracy: 0.9447
      classes:
        gear:
          iou: 0.7791
          precision: 0.8768
          recall: 0.8748
          f1: 0.8758
