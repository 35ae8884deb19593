# Replays a folder once. No photographs come with this example: see README.md for where to get them.
station: 1
devices:
  top: {folder: {path: photographs}}
