model: 1
task: segment
classes:
- background
- hump
- pit
- scratch
threshold: 0.3
tile: 1536
stride: 32
context: 192
sha256:
  model.onnx: ca21aba133f36326afc7fcd93ea19ca6edfbe145e1c460d16ee35fa48c291135
  model.int8.onnx: 1e786333c0b548d636e173286c5526a886da22b0e51f2c475bda23b99f186f11
  reference.npz: d0d9b907b99d21b77ebea74664867c5ce6bf5634005ba9a800951e6786006fad
network: baru-net-fast
width: 16
trained_on:
  data: chrome
  pictures: 3397
  from: first-chrome
  crop: 256
  batch: 16
  minutes: 15.9
  steps: 3500
  chosen_step: 3500
  seed: 0
scores:
  held_out:
    f32:
      pictures: 203
      defective: 156
      escapes: 0
      false_rejects: 4
      auroc: 0.9995
      defect_iou: 0.8531
      pixel_accuracy: 0.9962
      classes:
        hump:
          iou: 0.8753
          precision: 0.9514
          recall: 0.9162
          f1: 0.9335
        pit:
          iou: 0.9109
          precision: 0.9614
          recall: 0.9454
          f1: 0.9534
        scratch:
          iou: 0.7732
          precision: 0.8667
          recall: 0.8776
          f1: 0.8721
    int8:
      pictures: 203
      defective: 156
      escapes: 0
      false_rejects: 4
      auroc: 0.9995
      defect_iou: 0.8533
      pixel_accuracy: 0.9962
      classes:
        hump:
          iou: 0.8764
          precision: 0.9512
          recall: 0.9176
          f1: 0.9341
        pit:
          iou: 0.9097
          precision: 0.9595
          recall: 0.9461
          f1: 0.9527
        scratch:
          iou: 0.7737
          precision: 0.8631
          recall: 0.8819
          f1: 0.8724
  val:
    f32:
      pictures: 400
      defective: 312
      escapes: 0
      false_rejects: 6
      auroc: 1.0
      defect_iou: 0.8506
      pixel_accuracy: 0.9964
      classes:
        hump:
          iou: 0.8933
          precision: 0.9636
          recall: 0.9244
          f1: 0.9436
        pit:
          iou: 0.8767
          precision: 0.9519
          recall: 0.9174
          f1: 0.9343
        scratch:
          iou: 0.7817
          precision: 0.8683
          recall: 0.8868
          f1: 0.8775
    int8:
      pictures: 400
      defective: 312
      escapes: 0
      false_rejects: 6
      auroc: 1.0
      defect_iou: 0.8501
      pixel_accuracy: 0.9964
      classes:
        hump:
          iou: 0.8942
          precision: 0.9629
          recall: 0.9261
          f1: 0.9442
        pit:
          iou: 0.8756
          precision: 0.9489
          recall: 0.9189
          f1: 0.9337
        scratch:
          iou: 0.7805
          precision: 0.8635
          recall: 0.8903
          f1: 0.8767
