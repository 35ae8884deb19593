"""Making models and scoring them. It needs the `models` extra, and training the `train` extra."""

import os

import passline_plugins.runtimes  # noqa: F401 - switches off ONNX Runtime's telemetry before it is imported here

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
