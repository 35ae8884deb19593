recipe: 1
steps:
  - each: [side, front]
    do:
      - capture: {allow_blank: true}    # with no sparks, a dark booth is an ordinary picture
      - detect: {model: model}          # finds the plume
      - each: detect
        do:
          - crop: {margin: 20 px}
          - segment: {model: outline}   # outlines it roughly, for the CRF to refine
          - crf:
              mode: fast
              iterations: 2
              spatial_weight: 0
              bilateral_sigma: 60 px
              colour_sigma: 20
              bilateral_weight: 6
              spare: 0
      - area: {found: crf}
      - direction
      - reach: {as: length}
      - brightness
  - removal_rate: {area: side.area, curve: removal.csv}
measure_only: true
publish:
  - removal_rate
  - side.area
  - side.length
  - side.direction
  - side.brightness
  - front.area
  - front.length
  - front.direction
  - front.brightness
