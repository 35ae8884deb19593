"""Tells the frames of a stream that were held up from those that came in step."""

import math
from collections import deque

CLOCK_DRIFT = 0.001
MEMORY = 500


class Cadence:
    def __init__(self, *, stamped: bool) -> None:
        """`stamped` says that the stream's time stamps are the camera's own, and not made up from a frame count."""
        self._stamped = stamped
        self._arrivals: deque[float] = deque(maxlen=MEMORY)
        self._least_delay, self._worked, self._in_step = math.inf, 0.0, 0

    def on_time(self, now: float, stamp: float, worked: float) -> float:
        """When the frame before this one would have come with nothing in its way, or -inf if that is not known.

        Going by the frame before allows for an exposure as long as the time between frames. `worked` is the reader's
        processor time: if it has not had to wait, frames are queueing.
        """
        work, self._worked = worked - self._worked, worked
        self._arrivals.append(now)
        if len(self._arrivals) < 2:
            return -math.inf
        gap, usual = now - self._arrivals[-2], (now - self._arrivals[0]) / (len(self._arrivals) - 1)
        waited = work < 0.8 * gap
        if self._stamped:
            self._least_delay = min(self._least_delay + CLOCK_DRIFT * gap, now - stamp)
            return stamp + self._least_delay - usual if waited else -math.inf
        self._in_step = self._in_step + 1 if waited and usual / 2 < gap < 2 * usual else 0
        return now - gap if self._in_step >= 2 else -math.inf
