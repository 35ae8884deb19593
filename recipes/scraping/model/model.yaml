model: 1
task: segment
classes:
- background
- spot
threshold: 0.5
tile: 1024
stride: 16
context: 16
size:
- 256
- 256
sha256:
  model.onnx: b1740463c269645dca03bdcfecba142b4ba1aea583f8d5ea86646b9971aa6edf
  reference.npz: 7f79f7b3d2380275c46ba7e69314945a5a0100e852e428119de764ae8fa9c6f5
network: cascaded-unet-fast
width: 16
trained_on:
  data: scraping
  pictures: 13300
  from: random weights
  crop: 256
  batch: 32
  minutes: 17.9
  steps: 16179
  chosen_step: 16179
  seed: 0
scores:
  held_out:
    f32:
      pictures: 200
      defective: 180
      escapes: 0
      false_rejects: 0
      auroc: 1.0
      defect_iou: 0.8937
      pixel_accuracy: 0.968
      classes:
        spot:
          iou: 0.8937
          precision: 0.9503
          recall: 0.9375
          f1: 0.9439
  val:
    f32:
      pictures: 500
      defective: 445
      escapes: 1
      false_rejects: 4
      auroc: 0.9998
      defect_iou: 0.915
      pixel_accuracy: 0.9742
      classes:
        spot:
          iou: 0.915
          precision: 0.9634
          recall: 0.948
          f1: 0.9556
