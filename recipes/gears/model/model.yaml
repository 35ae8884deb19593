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
  model.onnx: c60c4c6557294d7047d2fcaaea8ab1007fd9f122a763c1fa84db463364a0fb2f
  reference.npz: b7ae151454eae67e7785f513f44ee6c6f193158fe0a2d9ddf5e821fb99673ace
network: joint-fast
width: 24
trained_on:
  data: gears
  pictures: 4300
  from: timm/mobilenetv4_conv_small.e2400_r224_in1k
  crop: 320
  batch: 8
  minutes: 47.0
  steps: 3000
  chosen_step: 3000
  seed: 0
scores:
  held_out:
    f32:
      pictures: 200
      defective: 200
      escapes: 0
      false_rejects: 0
      auroc:
      defect_iou: 0.9249
      pixel_accuracy: 0.9791
      classes:
        gear:
          iou: 0.9249
          precision: 0.9613
          recall: 0.9607
          f1: 0.961
  val:
    f32:
      pictures: 500
      defective: 500
      escapes: 1
      false_rejects: 0
      auroc:
      defect_iou: 0.9335
      pixel_accuracy: 0.9798
      classes:
        gear:
          iou: 0.9335
          precision: 0.962
          recall: 0.9692
          f1: 0.9656
