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
  model.onnx: 814198449484e9ef009089e364af354e9ab594305a565db9170ab556df7fe942
  reference.npz: 0a6d2eb8b9864d515c990af81997c2c6aa6a4228c19bbd297a655e6b0e78f43b
network: joint-fast
width: 24
trained_on:
  data: gears
  pictures: 11300
  from: gears-second
  crop: 320
  batch: 24
  minutes: 17.2
  steps: 22410
  chosen_step: 22410
  seed: 0
scores:
  held_out:
    f32:
      pictures: 200
      defective: 200
      escapes: 0
      false_rejects: 0
      auroc:
      defect_iou: 0.9657
      pixel_accuracy: 0.9902
      classes:
        gear:
          iou: 0.9657
          precision: 0.9801
          recall: 0.985
          f1: 0.9826
  val:
    f32:
      pictures: 500
      defective: 500
      escapes: 0
      false_rejects: 0
      auroc:
      defect_iou: 0.9658
      pixel_accuracy: 0.99
      classes:
        gear:
          iou: 0.9658
          precision: 0.981
          recall: 0.9842
          f1: 0.9826
