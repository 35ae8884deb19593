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
  model.onnx: 08c0840d6f131b3ef2e5185e6787795ee7cfcc037fb02c6be101966b4824f210
  reference.npz: 51a5779d97a306def5634b7c22430411f9e4c7de06e303ee54c3bf5b8c0eb461
network: joint-fast
width: 24
trained_on:
  data: gears
  pictures: 5300
  from: gears-first
  crop: 320
  batch: 8
  minutes: 92.0
  steps: 3951
  chosen_step: 3951
  seed: 0
scores:
  held_out:
    f32:
      pictures: 200
      defective: 200
      escapes: 0
      false_rejects: 0
      auroc:
      defect_iou: 0.9486
      pixel_accuracy: 0.9843
      classes:
        gear:
          iou: 0.9486
          precision: 0.9732
          recall: 0.9741
          f1: 0.9736
  val:
    f32:
      pictures: 500
      defective: 500
      escapes: 1
      false_rejects: 0
      auroc:
      defect_iou: 0.9446
      pixel_accuracy: 0.9835
      classes:
        gear:
          iou: 0.9446
          precision: 0.969
          recall: 0.9741
          f1: 0.9715
