recipe: 1
steps:
  - capture: {scale: 0.1 mm/px}
  - focus
  - exposure
  - glare
  - locate: {reference: reference.png}  # from here on, places are those in the reference
  - read_code: {formats: [data_matrix]}
  - circle: {centre: [14 mm, 16 mm], diameter: 12 mm, as: bore}
  - circle: {centre: [35 mm, 9 mm], diameter: 4 mm, as: pin}
  - diameter: {of: bore}
  - roundness: {of: bore}
  - distance: {a: bore, b: pin}
  - threshold: {keep: bright, level: 190}
  - zone: {centre: [14 mm, 16 mm], diameter: 20 mm, as: seat}
  - zone: {centre: [14 mm, 16 mm], diameter: 20 mm, exclude: true, as: face}
  - count: {regions: seat, as: seat_marks}
  - area: {found: face, as: face_marks}
serial: read_code
require:
  - focus > 40 %
  - exposure in 22.5..25 %  # in a dimmer picture, a scratch would not reach the threshold
  - glare < 0.1 %
  - read_code like PL-????
  - diameter in 11.95..12.05 mm
  - roundness > 98 %
  - distance in 22.04..22.24 mm
  - seat_marks == 0
  - face_marks < 2 mm2
