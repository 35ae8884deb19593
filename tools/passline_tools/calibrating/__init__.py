"""From photographs of a printed board to a camera's calibration."""
