# Replays the samples once.
station: 1
devices:
  top: {folder: {path: samples}}
