recipe: 1
steps:
  - capture: {scale: 0.05 mm/px}
  - exposure
  - focus
  - anomaly: {model: model}  # made by: inspect model teach good --out model
  - anomaly_score
  - blobs
  - count
require: [count == 0, exposure in 40..70 %, focus > 40 %]
warn: [anomaly_score < 95 %]
presence: sensor
