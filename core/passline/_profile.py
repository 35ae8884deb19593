"""Where a part's time goes. Unless that is asked for, none of this runs."""

from collections.abc import Callable, Mapping
from time import perf_counter
from typing import Any, NamedTuple, TypeAlias, TypeVar

T = TypeVar("T")


class Spent(NamedTuple):
    """What a stage took for one part. A step under `each` has a call for each region."""

    ms: float
    calls: int = 1


Profile: TypeAlias = Mapping[str, Spent]
"""By stage: `(camera)`, then the `stage` of each action that ran, then `(rules)`."""


class Stopwatch:
    def __init__(self) -> None:
        self._seconds: dict[str, list[float]] = {}

    def timed(self, stage: str, function: Callable[[Any], T]) -> Callable[[Any], T]:
        seconds = self._seconds.setdefault(stage, [])

        def run(results: Any) -> T:
            start = perf_counter()
            try:
                return function(results)
            finally:
                seconds.append(perf_counter() - start)

        return run

    def read(self) -> Profile:
        """What has run since the last reading."""
        profile = {stage: Spent(1000 * sum(each), len(each)) for stage, each in self._seconds.items() if each}
        for each in self._seconds.values():
            each.clear()
        return profile


def with_camera(profile: Profile | None, ms: float) -> Profile:
    """`ms` runs from the trigger until the frames were complete, and decoded if they were files."""
    return {"(camera)": Spent(ms), **(profile or {})}
