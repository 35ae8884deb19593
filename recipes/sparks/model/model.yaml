model: 1
task: detect
classes:
- background
- sparks
threshold: 0.25
tile: 1536
stride: 32
context: 384
shrink: 4
sha256:
  model.onnx: 03c1b90be3246ac94140130abf7a91ce65628fdc266609300db9c7acf046ae56
  reference.npz: 2f3d38330d8d63ae8522f189f32e3863d809fbea30eb477e4e91744d394e22de
network: yolo
width: 8
trained_on:
  data: boxes
  pictures: 3540
  from: random weights
  crop: 160
  batch: 32
  minutes: 4.4
  steps: 785
  chosen_step: 785
  seed: 0
scores:
  held_out:
    f32:
      pictures: 60
      defective: 47
      escapes: 1
      false_rejects: 4
      auroc: 0.9018
      map50: 0.9161
      map50_95: 0.5443
      classes:
        sparks:
          ap50: 0.9161
          ap50_95: 0.5443
          precision: 0.7288
          recall: 0.9149
          f1: 0.8113
  val:
    f32:
      pictures: 40
      defective: 32
      escapes: 0
      false_rejects: 4
      auroc: 0.7578
      map50: 0.8357
      map50_95: 0.4973
      classes:
        sparks:
          ap50: 0.8357
          ap50_95: 0.4973
          precision: 0.587
          recall: 0.8438
          f1: 0.6923
