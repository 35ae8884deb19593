model: 1
task: segment
classes:
- background
- pitting
threshold: 0.5
tile: 1024
stride: 16
context: 112
sha256:
  model.onnx: 5317f6f0903fe3905ccb99c61b369c5aee72c16cb827ac91a9b31f5c1c5afdb0
  model.int8.onnx: f2ec3ce53dbcf1d2d4039362c2bbc36e32e46b57876b85ae7ff19f5674f66caa
  reference.npz: 0766adc974450d885e80a4b72d5411fe4cadc919a8db0afccde7585e115de660
network: resnet18-segmenter
trained_on:
  data: ball-screw
  pictures: 352
  encoder: timm/resnet18.a1_in1k
  minutes: 30.0
  steps: 3037
  seed: 0
scores:
  val:
    f32:
      pictures: 94
      defect_iou: 0.8387
      escapes: 2
      false_alarms: 4
    int8:
      pictures: 94
      defect_iou: 0.8372
      escapes: 2
      false_alarms: 5
