model: 1
task: segment
classes:
- background
- spot
threshold: 0.6
tile: 1024
stride: 16
context: 16
size:
- 256
- 256
sha256:
  model.onnx: eede552ce5bbe4aad84436592bc35c8a25128c57cab47430698ee531562dac0c
  reference.npz: 1b8394b295703a1706f9c03314bb39c81dfbfbabc76ff2ef27811f4c2d57fa62
network: cascaded-unet-fast
width: 8
trained_on:
  data: scraping
  pictures: 3400
  from: first
  crop: 256
  batch: 8
  minutes: 37.3
  steps: 2500
  chosen_step: 2500
  seed: 0
scores:
  held_out:
    f32:
      pictures: 200
      defective: 182
      escapes: 0
      false_rejects: 2
      auroc: 0.967
      defect_iou: 0.8708
      pixel_accuracy: 0.9592
      classes:
        spot:
          iou: 0.8708
          precision: 0.9406
          recall: 0.9215
          f1: 0.931
  val:
    f32:
      pictures: 400
      defective: 362
      escapes: 1
      false_rejects: 4
      auroc: 0.9858
      defect_iou: 0.8721
      pixel_accuracy: 0.9606
      classes:
        spot:
          iou: 0.8721
          precision: 0.9434
          recall: 0.9203
          f1: 0.9317
