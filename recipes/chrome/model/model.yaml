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
  model.onnx: bcacc010455f8295d6e925c339d8f32751e23e179ee13b0a4d68ae15225f424f
  model.int8.onnx: 146d17f30748156136498a80c890dee4ee853f44841cd5ae0d9e28c0169fc337
  reference.npz: 8e718ced6a4763152fb4c6c37df6fad6fb7a31d3b1b7f33051adfa6804aea6bf
network: baru-net-fast
width: 16
trained_on:
  data: chrome
  pictures: 11298
  from: third-model
  crop: 256
  batch: 48
  minutes: 16.3
  steps: 15430
  chosen_step: 15430
  seed: 0
scores:
  held_out:
    f32:
      pictures: 202
      defective: 151
      escapes: 0
      false_rejects: 0
      auroc: 1.0
      defect_iou: 0.862
      pixel_accuracy: 0.9966
      classes:
        hump:
          iou: 0.8842
          precision: 0.9625
          recall: 0.9157
          f1: 0.9385
        pit:
          iou: 0.9135
          precision: 0.9657
          recall: 0.9441
          f1: 0.9548
        scratch:
          iou: 0.7882
          precision: 0.8893
          recall: 0.874
          f1: 0.8816
    int8:
      pictures: 202
      defective: 151
      escapes: 0
      false_rejects: 0
      auroc: 1.0
      defect_iou: 0.861
      pixel_accuracy: 0.9966
      classes:
        hump:
          iou: 0.884
          precision: 0.9648
          recall: 0.9135
          f1: 0.9384
        pit:
          iou: 0.9112
          precision: 0.9645
          recall: 0.9429
          f1: 0.9536
        scratch:
          iou: 0.7877
          precision: 0.8887
          recall: 0.8739
          f1: 0.8812
  val:
    f32:
      pictures: 500
      defective: 378
      escapes: 0
      false_rejects: 2
      auroc: 1.0
      defect_iou: 0.8713
      pixel_accuracy: 0.9969
      classes:
        hump:
          iou: 0.9092
          precision: 0.9778
          recall: 0.9283
          f1: 0.9524
        pit:
          iou: 0.9053
          precision: 0.9673
          recall: 0.9338
          f1: 0.9503
        scratch:
          iou: 0.7994
          precision: 0.9087
          recall: 0.8692
          f1: 0.8885
    int8:
      pictures: 500
      defective: 378
      escapes: 0
      false_rejects: 5
      auroc: 1.0
      defect_iou: 0.8703
      pixel_accuracy: 0.9969
      classes:
        hump:
          iou: 0.9083
          precision: 0.9786
          recall: 0.9267
          f1: 0.9519
        pit:
          iou: 0.9039
          precision: 0.9659
          recall: 0.9337
          f1: 0.9495
        scratch:
          iou: 0.7988
          precision: 0.9073
          recall: 0.8698
          f1: 0.8881
