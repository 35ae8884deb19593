recipe: 1
steps:
  - capture
  - rectify: {hue: 50..60 deg, side: 1 in, size: 256 px}
  - segment: {model: model}
  - blobs: {min_area: 0.8 mm2, merge_within: 0.5 mm}
  - coverage: {as: pop}           # percentage of points
  - count: {as: ppi}              # points per square inch
require: [pop >= 33 %, ppi >= 22]
publish: [pop, ppi]
