"""The built-in devices: cameras and PLC links."""
