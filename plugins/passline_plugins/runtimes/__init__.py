"""Model runtimes. Their libraries report usage to their makers unless told otherwise before they are imported."""

import os

os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", ORT_DISABLE_TELEMETRY="1")


def threads() -> int:
    """How many threads a model may take, which a station's `threads` sets. 0 leaves it to the runtime."""
    return int(os.environ.get("PASSLINE_THREADS", 0))
