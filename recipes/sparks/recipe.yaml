recipe: 1
steps:
  - each: [side, front]
    do:
      - capture: {allow_blank: true}    # with no sparks, a dark booth is an ordinary picture
      - detect: {model: model}
      - each: detect
        do:
          - crop: {margin: 10 px}
          - shrink: {to: 20000 px2}
          - glow: {peak: 230}           # sparks nearly saturate the red; lower this for a dim exposure
          - crf:
              mode: fast
              iterations: 2
              spatial_weight: 1
              bilateral_sigma: 60 px
              colour_sigma: 30
              bilateral_weight: 3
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
