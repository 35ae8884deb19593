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
  model.onnx: dc2391436f84fa16178db7587ab59209bc48c51376a943f2a0270891a486d83a
  reference.npz: 2fbfa9a8eb329089c64fd946c7a6ed127a4d4a2e268576d082fe33c9a1d24aeb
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
