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
  model.onnx: 9cb1064fa79f02158582ecddb927169eea6c3b56fab1364ab277c1d80f558a55
  reference.npz: 60125bb63db111aeb3d7a917f94fff04b93dfc6f165a1f21af6dac998552a93d
network: cascaded-unet-fast
width: 8
trained_on:
  data: scraping
  pictures: 5300
  from: scraping-first
  crop: 256
  batch: 8
  minutes: 92.0
  steps: 7523
  chosen_step: 7523
  seed: 0
scores:
  held_out:
    f32:
      pictures: 200
      defective: 180
      escapes: 0
      false_rejects: 0
      auroc: 1.0
      defect_iou: 0.8898
      pixel_accuracy: 0.9657
      classes:
        spot:
          iou: 0.8898
          precision: 0.9451
          recall: 0.9383
          f1: 0.9417
  val:
    f32:
      pictures: 500
      defective: 451
      escapes: 0
      false_rejects: 8
      auroc: 0.9635
      defect_iou: 0.8818
      pixel_accuracy: 0.9623
      classes:
        spot:
          iou: 0.8818
          precision: 0.9397
          recall: 0.9348
          f1: 0.9372
