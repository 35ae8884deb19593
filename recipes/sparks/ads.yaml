# Replays the samples at 100 Hz until stopped, and publishes each result to a TwinCAT runtime on this box.
station: 1
workers: 3    # one more than the cores, so that none waits while the next frames are taken
threads: 1
devices:
  side: {folder.folder_view: {path: samples, view: side, views: [side, front], loop: true, every: 10 ms}}
  front: {folder.folder_view: {path: samples, view: front, views: [side, front], loop: true, every: 10 ms}}
  plc: {ads: {net_id: 127.0.0.1.1.1}}
link: {with: plc, mode: publish, deadline: 200 ms}
