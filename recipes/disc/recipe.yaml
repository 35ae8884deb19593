recipe: 1
steps:
  - capture: {scale: 0.1 mm/px}
  - threshold: {keep: dark}
  - blobs: {min_area: 20 mm2}
  - count
  - area
  - each: blobs
    do: [diameter, roundness]
require:
  - count == 1
  - every diameter in 39.8..40.2 mm
  - every roundness > 98 %
warn:
  - every diameter in 39.85..40.15 mm
publish: [count, area]
