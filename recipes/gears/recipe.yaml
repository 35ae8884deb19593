recipe: 1
steps:
  - capture: {scale: 0.1 mm/px}
  - segment: {model: model}       # finds the gear
  - close_up
  - decompose: {model: model}     # outlines it, and takes out the lighting
  - snap
  - gear
  - teeth
  - broken_teeth
  - tip_diameter
  - root_diameter
  - bore_diameter
require:
  - teeth == 24
  - broken_teeth == 0
  - tip_diameter in 38.7..39.3 mm
  - root_diameter in 31.95..32.55 mm
  - bore_diameter in 9.7..10.3 mm
publish: [teeth, broken_teeth, tip_diameter, root_diameter, bore_diameter]
