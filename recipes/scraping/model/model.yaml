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
  model.onnx: 4d0a10d3c5fc25d92f30af8d746865c261b04e775e82de7eaf7145a383dd6c64
  reference.npz: 4ae8343fb81fc9b6a6f9d4026a1a0a6b72b7c6dbefb3654c3f8cea23a08e1aaa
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
      defect_iou: 0.8938
      pixel_accuracy: 0.9681
      classes:
        spot:
          iou: 0.8938
          precision: 0.9504
          recall: 0.9376
          f1: 0.9439
  val:
    f32:
      pictures: 500
      defective: 445
      escapes: 1
      false_rejects: 5
      auroc: 0.9996
      defect_iou: 0.9157
      pixel_accuracy: 0.9744
      classes:
        spot:
          iou: 0.9157
          precision: 0.963
          recall: 0.949
          f1: 0.956
