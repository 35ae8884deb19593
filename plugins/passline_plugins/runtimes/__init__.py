"""Model runtimes. Their libraries report usage to their makers unless told otherwise before they are imported."""

import os

os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", ORT_DISABLE_TELEMETRY="1")
