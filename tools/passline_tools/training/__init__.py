"""Training a model from labelled pictures. It needs the `train` extra."""

import os

import passline_plugins.runtimes  # noqa: F401 - switches off ONNX Runtime's telemetry before it is imported here

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
