"""All that the pages and the API work on."""

from collections.abc import Sequence
from contextlib import ExitStack
from datetime import datetime, time, timedelta
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from typing_extensions import Self

from passline import Recipe, RecordSettings, Station
from passline_plugins.records.database import StoreError
from passline_plugins.records.forwarding import Forwarding
from passline_plugins.records.record import Record
from passline_plugins.records.store import Store

from .accounts import Accounts
from .measuring import Measuring


class Site:
    """`own` is this box's store, and `shared` the central one if there is one. Only managers depend on that."""

    def __init__(self, station: Station, settings: RecordSettings, recipes: Sequence[Recipe]) -> None:
        self.station, self.settings = station, settings
        self.own = Store(settings.path)
        self.shared = Store.of(settings) if settings.url else self.own
        self.accounts = Accounts(self.own.database)
        self.measuring = Measuring(station, settings, recipes, self.own)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for each in self.own, self.shared, self.measuring:
                stack.enter_context(each)
            self.own.count()
            self.forwarding = Forwarding(self.own, self.settings)
            stack.callback(self.forwarding.finish)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def find(self, id: str, *, anywhere: bool) -> tuple[Record, Store]:
        """A record, and the store to ask about it. One of this box's may not have reached the central one yet."""
        failure: Exception = HTTPException(404, "There is no such record.")
        for store in dict.fromkeys([self.shared, self.own] if anywhere else [self.own]) if id.isalnum() else ():
            try:
                if record := store.get(id):
                    return record, store
            except StoreError as error:
                failure = error
        raise failure

    def shift_start(self, now: datetime) -> datetime:
        """`now` is in the box's time, with no zone."""
        times = [time(*map(int, start.split(":"))) for start in self.settings.shifts]  # type: ignore[arg-type]
        starts = [datetime.combine(day.date(), each) for day in (now - timedelta(days=1), now) for each in times]
        return max(start for start in starts if start <= now)


def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


Here = Annotated[Site, Depends(_site)]
