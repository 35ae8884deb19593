model: 1
task: segment
classes:
- background
- sparks
threshold: 0.5
tile: 1536
stride: 32
context: 192
shrink: 2
sha256:
  model.onnx: f8d7e9b21d6398c4ac95cd05f9e7ad016bf0aef697d74801aee60ad8a9b1c793
  reference.npz: 50653afa03e44efc2d1eea7b8a1bcd2069dd51d5774c6ab1fb515062a2d32e4d
network: default
width: 24
trained_on:
  data: sparks
  pictures: 2500
  from: timm/mobilenetv4_conv_small.e2400_r224_in1k
  crop: 160
  batch: 8
  minutes: 4.2
  steps: 4000
  chosen_step: 4000
  seed: 0
scores:
  held_out:
    f32:
      pictures: 200
      defective: 149
      escapes: 1
      false_rejects: 8
      auroc: 0.9959
      defect_iou: 0.8093
      pixel_accuracy: 0.9896
      classes:
        sparks:
          iou: 0.8093
          precision: 0.9064
          recall: 0.8831
          f1: 0.8946
  val:
    f32:
      pictures: 300
      defective: 228
      escapes: 3
      false_rejects: 9
      auroc: 0.9954
      defect_iou: 0.7844
      pixel_accuracy: 0.989
      classes:
        sparks:
          iou: 0.7844
          precision: 0.8979
          recall: 0.8612
          f1: 0.8792
