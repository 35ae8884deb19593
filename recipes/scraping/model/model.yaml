model: 1
task: segment
classes:
- background
- spot
threshold: 0.5
tile: 1536
stride: 16
context: 352
sha256:
  model.onnx: 487af0ee045e636d5cfbeea9eb3f2995329dd042fe895a6fed24377875af5bf1
  reference.npz: 68c49c35117cb5208ef5ad41b0f5a83dcddf72542d247ca4bf7257a0fd682a38
network: cascaded-unet-fast
width: 16
trained_on:
  data: scraping
  pictures: 3090
  from: random weights
  crop: 256
  batch: 16
  minutes: 5.4
  steps: 3014
  chosen_step: 3014
  seed: 0
scores:
  held_out:
    f32:
      pictures: 60
      defective: 60
      escapes: 0
      false_rejects: 0
      auroc:
      defect_iou: 0.7154
      pixel_accuracy: 0.8883
      classes:
        spot:
          iou: 0.7154
          precision: 0.8704
          recall: 0.8007
          f1: 0.8341
  val:
    f32:
      pictures: 40
      defective: 40
      escapes: 0
      false_rejects: 0
      auroc:
      defect_iou: 0.8569
      pixel_accuracy: 0.9532
      classes:
        spot:
          iou: 0.8569
          precision: 0.9264
          recall: 0.9195
          f1: 0.9229
