model: 1
task: detect
classes:
- background
- sparks
threshold: 0.3
tile: 1536
stride: 32
context: 384
shrink: 4
sha256:
  model.onnx: 368b903a9f7f0439585114c7ffc92e63cd0419a291ae67db411b7492660fa45f
  reference.npz: a5d00a8a6459e6003c858aa33b459cfec7f535e7b041ac21454262d4a77f4789
network: yolo
width: 8
trained_on:
  data: boxes
  pictures: 2500
  from: random weights
  crop: 160
  batch: 16
  minutes: 11.7
  steps: 5000
  chosen_step: 5000
  seed: 0
scores:
  held_out:
    f32:
      pictures: 200
      defective: 149
      escapes: 1
      false_rejects: 18
      auroc: 0.9437
      map50: 0.9083
      map50_95: 0.5489
      classes:
        sparks:
          ap50: 0.9083
          ap50_95: 0.5489
          precision: 0.7447
          recall: 0.9396
          f1: 0.8309
  val:
    f32:
      pictures: 300
      defective: 228
      escapes: 10
      false_rejects: 23
      auroc: 0.942
      map50: 0.8771
      map50_95: 0.5099
      classes:
        sparks:
          ap50: 0.8771
          ap50_95: 0.5099
          precision: 0.7279
          recall: 0.8684
          f1: 0.792
