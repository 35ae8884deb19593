recipe: 1
steps:
  - capture
  - segment: {model: model}
  - blobs: {min_area: 10 px2}     # the smallest pit that was labelled for training has 18
  - count: {as: pits}
  - area: {as: pitted_area}
require: [pits == 0]
presence: sensor                  # this rule would also pass a picture with no spindle in it
publish: [pits, pitted_area]
