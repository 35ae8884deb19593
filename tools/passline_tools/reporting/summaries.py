"""Yield and causes, from the store's counts."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta

from passline import Verdict
from passline_plugins.records.record import Count, Query
from passline_plugins.records.schema import HOUR
from passline_plugins.records.store import Store

PERIODS = {
    "minute": timedelta(minutes=1),
    "ten minutes": timedelta(minutes=10),
    "hour": HOUR,
    "day": timedelta(days=1),
    "week": timedelta(weeks=1),
}
MOST_POINTS = 120
MOST_UNTALLIED = 30_000
"""Periods below an hour take a pass over the parts."""


class Summary:
    def __init__(self, counts: Iterable[Count]) -> None:
        self.verdicts: Counter[str] = Counter()
        self.causes: Counter[str] = Counter()
        self.marginal = 0
        for count in counts:
            self.verdicts[count.verdict] += count.parts
            self.marginal += count.parts * count.marginal
            if count.cause:
                self.causes[count.cause] += count.parts
        self.parts = self.verdicts.total()

    @property
    def share(self) -> float:
        """The yield in per cent. ERROR counts against it, and MEASURED not at all."""
        judged = self.parts - self.verdicts[Verdict.MEASURED]
        return 100 * self.verdicts[Verdict.PASS] / judged if judged else math.nan

    @property
    def shown_yield(self) -> str:
        """Rounded down, so that one reject in thousands does not read as 100 %."""
        return "-" if math.isnan(self.share) else f"{math.floor(10 * self.share + 1e-9) / 10:.1f} %"


class Trend(Summary):
    """A summary that is also cut into periods, which suit its span."""

    def __init__(self, store: Store, query: Query) -> None:
        first = store.search(query, 1, oldest_first=True)
        last = first and store.search(query, 1)
        self.span = (first[0].time, last[0].time) if first and last else None
        self.starts: list[datetime] = []
        self.shares: list[float] = []
        if not self.span:
            super().__init__([])
            return
        length = self.span[1] - self.span[0]
        least = HOUR if length < MOST_POINTS * HOUR / 6 and store.count(query) > MOST_UNTALLIED else timedelta()
        fitting = (name for name, every in PERIODS.items() if every >= least and length < MOST_POINTS * every)
        self.period = next(fitting, "week")
        every, local = PERIODS[self.period], self.span[0].astimezone()
        monday = local.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=local.weekday())
        monday += (monday.utcoffset() or HOUR) % HOUR  # the tallies go by whole hours of UTC
        super().__init__(counts := store.counts(query, every, monday))
        periods = defaultdict(list)
        for count in counts:
            periods[count.start or monday].append(count)
        starts = [min(periods) + index * every for index in range((max(periods) - min(periods)) // every + 1)]
        self.starts = [start.astimezone() for start in starts]
        self.shares = [Summary(periods[start]).share for start in starts]
