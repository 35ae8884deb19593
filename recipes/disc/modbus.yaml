# Replays the samples until stopped, and publishes each verdict on Modbus TCP.
station: 1
devices:
  top: {folder: {path: samples, loop: true, every: 500 ms}}
  plc: {modbus_server: {port: 5020}}
link: {with: plc, mode: publish, deadline: 500 ms}
