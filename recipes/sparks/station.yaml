# Replays the samples once.
station: 1
devices:
  side: {folder.folder_view: {path: samples, view: side, views: [side, front]}}
  front: {folder.folder_view: {path: samples, view: front, views: [side, front]}}
