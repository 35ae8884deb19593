model: 1
task: segment
classes:
- background
- hump
- pit
- scratch
threshold: 0.4
tile: 1536
stride: 32
context: 192
sha256:
  model.onnx: a673e15d6c3dc719c47d384a2544c780cb4eb71185208cc4759e31d76f5e543e
  model.int8.onnx: e613daf7d7a47d5a431d1bfcf8ec42a713a7f66d42e1fc2f53224c448ffd8681
  reference.npz: 883a9e27cf5d4a7a059d6a1d99702f00ac3c10c2d97f5766a3b46e52059c89a4
network: baru-net-fast
width: 16
trained_on:
  data: chrome
  pictures: 2637
  from: random weights
  crop: 256
  batch: 16
  minutes: 5.1
  steps: 3478
  chosen_step: 3478
  seed: 0
scores:
  held_out:
    f32:
      pictures: 63
      defective: 43
      escapes: 0
      false_rejects: 1
      auroc: 0.9988
      defect_iou: 0.7823
      pixel_accuracy: 0.9978
      classes:
        hump:
          iou: 0.8743
          precision: 0.9709
          recall: 0.8978
          f1: 0.9329
        pit:
          iou: 0.8102
          precision: 0.9341
          recall: 0.8593
          f1: 0.8951
        scratch:
          iou: 0.6625
          precision: 0.8146
          recall: 0.7801
          f1: 0.797
    int8:
      pictures: 63
      defective: 43
      escapes: 0
      false_rejects: 1
      auroc: 0.9988
      defect_iou: 0.7829
      pixel_accuracy: 0.9978
      classes:
        hump:
          iou: 0.8738
          precision: 0.9731
          recall: 0.8954
          f1: 0.9326
        pit:
          iou: 0.8089
          precision: 0.9339
          recall: 0.858
          f1: 0.8943
        scratch:
          iou: 0.666
          precision: 0.8179
          recall: 0.782
          f1: 0.7995
  val:
    f32:
      pictures: 40
      defective: 23
      escapes: 0
      false_rejects: 3
      auroc: 0.9974
      defect_iou: 0.8055
      pixel_accuracy: 0.9981
      classes:
        hump:
          iou: 0.8862
          precision: 0.9806
          recall: 0.9021
          f1: 0.9397
        pit:
          iou: 0.784
          precision: 0.9165
          recall: 0.8443
          f1: 0.8789
        scratch:
          iou: 0.7462
          precision: 0.9124
          recall: 0.8038
          f1: 0.8547
    int8:
      pictures: 40
      defective: 23
      escapes: 0
      false_rejects: 3
      auroc: 0.9974
      defect_iou: 0.8051
      pixel_accuracy: 0.9981
      classes:
        hump:
          iou: 0.8828
          precision: 0.9791
          recall: 0.8997
          f1: 0.9377
        pit:
          iou: 0.7832
          precision: 0.9219
          recall: 0.8389
          f1: 0.8784
        scratch:
          iou: 0.7492
          precision: 0.9143
          recall: 0.8058
          f1: 0.8566
