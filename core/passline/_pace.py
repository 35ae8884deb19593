"""The pace of the triggers that no PLC gives."""

import math


class Pace:
    """A turn comes `every` so many seconds. It neither drifts with small delays, nor catches up after a long one."""

    def __init__(self, every: float) -> None:
        self._every = every
        self.due = -math.inf
        self._behind = 0.0

    def take(self, now: float) -> int:
        """Use the turn that is due. Returns how many have gone unused since the last."""
        on_time, dropped = now < self.due + self._every, 0.0
        if self._every and not on_time and self.due > -math.inf:
            dropped, self._behind = divmod(self._behind + now - self.due, self._every)
        self.due = (self.due if on_time else now) + self._every
        return int(dropped)
