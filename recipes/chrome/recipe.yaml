recipe: 1
steps:
  - strobe: {lights: [left, right], scale: 0.02 mm/px}
  - fuse: {max_blinded: 20 %}     # more is ERROR, and the rule below fails more than 1 %
  - not_inspected
  - segment: {model: model, confidence: 50 %}
  - blobs: {min_area: 0.02 mm2}
  - count: {label: scratch, as: scratches}
  - count: {label: pit, as: pits}
  - count: {label: hump, as: humps}
require: [scratches == 0, pits <= 2, humps == 0, not_inspected <= 1 %]
presence: sensor                  # these rules would also pass an empty belt
publish: [scratches, pits, humps, not_inspected]
