model: 1
task: segment
classes:
- background
- hump
- pit
- scratch
threshold: 0.5
tile: 1536
stride: 32
context: 192
sha256:
  model.onnx: 73243696d6eded9fe190b2526ead12568757efdffc09c9febfff8b865be9cc20
  model.int8.onnx: d6655b3112d32fd77a51b9a538da21ea78b0f823506d38c04b2330bac6a0d425
  reference.npz: 0d709d4564d89951f4b30b9ffb18bafed22a1a85559c11c8384c0891e2279844
network: baru-net-fast
width: 16
trained_on:
  data: chrome
  pictures: 7298
  from: second-model
  crop: 256
  batch: 16
  minutes: 52.0
  steps: 5190
  chosen_step: 5190
  seed: 0
scores:
  held_out:
    f32:
      pictures: 202
      defective: 152
      escapes: 0
      false_rejects: 3
      auroc: 1.0
      defect_iou: 0.844
      pixel_accuracy: 0.9963
      classes:
        hump:
          iou: 0.8714
          precision: 0.9797
          recall: 0.8874
          f1: 0.9313
        pit:
          iou: 0.9025
          precision: 0.97
          recall: 0.9284
          f1: 0.9487
        scratch:
          iou: 0.7582
          precision: 0.9101
          recall: 0.8196
          f1: 0.8625
    int8:
      pictures: 202
      defective: 152
      escapes: 0
      false_rejects: 3
      auroc: 1.0
      defect_iou: 0.8431
      pixel_accuracy: 0.9963
      classes:
        hump:
          iou: 0.8726
          precision: 0.9787
          recall: 0.8895
          f1: 0.932
        pit:
          iou: 0.9009
          precision: 0.9714
          recall: 0.9254
          f1: 0.9479
        scratch:
          iou: 0.7558
          precision: 0.9133
          recall: 0.8142
          f1: 0.8609
  val:
    f32:
      pictures: 500
      defective: 383
      escapes: 0
      false_rejects: 0
      auroc: 1.0
      defect_iou: 0.8407
      pixel_accuracy: 0.9962
      classes:
        hump:
          iou: 0.8741
          precision: 0.9868
          recall: 0.8845
          f1: 0.9328
        pit:
          iou: 0.8922
          precision: 0.9733
          recall: 0.9146
          f1: 0.943
        scratch:
          iou: 0.7558
          precision: 0.9257
          recall: 0.8046
          f1: 0.8609
    int8:
      pictures: 500
      defective: 383
      escapes: 0
      false_rejects: 0
      auroc: 1.0
      defect_iou: 0.8393
      pixel_accuracy: 0.9962
      classes:
        hump:
          iou: 0.8768
          precision: 0.9855
          recall: 0.8883
          f1: 0.9344
        pit:
          iou: 0.8891
          precision: 0.9739
          recall: 0.9108
          f1: 0.9413
        scratch:
          iou: 0.7521
          precision: 0.9283
          recall: 0.7985
          f1: 0.8585
