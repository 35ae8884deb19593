"""Passes a station's records on, from its own store, so that a destination may be away for as long as it likes."""

import hashlib
import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import sqlalchemy as sql
from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from passline import RecordSettings, SetupError, describe

from .database import PATIENCE, try_lock
from .pictures import Evidence
from .schema import evidence, marks, parts, reviews
from .store import PAGE, Store

REST, RETRY = 0.25, 1.0
LATE = 3 * PATIENCE
"""Seconds that a batch may take before there is an alarm. A server that hangs gives no error."""
BYTES_AT_ONCE, MESSAGES_AT_ONCE = 8_000_000, 200


class Destination(ABC):
    name: str

    @abstractmethod
    def send(self) -> bool:
        """Pass on the next batch, and say whether more may be waiting. What fails is sent again."""

    @abstractmethod
    def close(self) -> None:
        """The next `send` starts afresh."""


class Mark:
    """The last record that was passed on. It is moved only after the fact, and a repeat does no harm."""

    def __init__(self, store: Store, name: str) -> None:
        self._database, self._name = store.database, name
        with self._database.reading() as connection:
            self.id: str | None = connection.scalar(sql.select(marks.c.id).where(marks.c.name == name))

    def move(self, id: str) -> None:
        insert = self._database.insert(marks).values(name=self._name, id=id)
        with self._database.writing() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"id": id}))
        self.id = id


class Central(Destination):
    """The marks are kept at the far end, so a database that was restored from a backup gets the rest again."""

    name = "the central database"

    def __init__(self, own: Store, settings: RecordSettings) -> None:
        self._own, self._central, self._settings = own, Store.of(settings), settings
        self._marks: list[Mark] = []
        self._last_review = 0
        # The pool replaces a lost connection without a word, and the server may not be the same as before.
        self._central.database.on_connect(self._forget)

    def send(self) -> bool:
        own, central, station = self._own, self._central, self._settings.station
        with central.database.reading():  # so that a loss shows even while no parts come
            pass
        self._marks = self._marks or [Mark(central, f"{table.name} of {station}") for table in (parts, evidence)]
        records_mark, pictures_mark = self._marks
        if ids := own.arrivals(parts, records_mark.id, PAGE):
            central.add(own.get_all(ids))
            self._move(records_mark, ids[-1])
        if len(ids) == PAGE or self._send_reviews():
            return True
        pictures: dict[str, Evidence] = {}
        for id in own.arrivals(evidence, pictures_mark.id, 50):
            if sum(each.size for each in pictures.values()) < BYTES_AT_ONCE:
                originals, overlay = own.originals(id), own.overlay(id)
                pictures |= {id: Evidence(overlay, originals)} if overlay else {}
        if pictures:
            central.add_evidence(pictures, station, self._settings.quota)
            self._move(pictures_mark, [*pictures][-1])
        return bool(pictures)

    def close(self) -> None:
        self._central.database.close()

    def _send_reviews(self) -> bool:
        """Those from before the station had a central database. They are few, so each connection offers them all."""
        unsent = reviews.select().where(reviews.c.seq > self._last_review).order_by(reviews.c.seq).limit(PAGE)
        with self._own.database.reading() as connection:
            if not (rows := connection.execute(unsent).all()):
                return False
        self._last_review = rows[-1].seq  # a failure means a new connection, which sets it back
        known = sql.select(reviews.c.id, reviews.c.time, reviews.c.by).where(reviews.c.id.in_(row.id for row in rows))
        with self._central.database.writing() as connection:
            there = {tuple(row) for row in connection.execute(known)}
            if new := [row._asdict() for row in rows if (row.id, row.time, row.by) not in there]:
                for row in new:
                    del row["seq"]
                connection.execute(reviews.insert(), new)
        return True

    def _move(self, mark: Mark, id: str) -> None:
        if mark in self._marks:
            mark.move(id)

    def _forget(self) -> None:
        self._marks, self._last_review = [], 0


class Broker(Destination):
    """Publishes each record at QoS 1, which means at least once."""

    name = "the MQTT broker"

    def __init__(self, own: Store, settings: RecordSettings) -> None:
        self._own, self._url = own, urlsplit(settings.mqtt or "")
        self._topic = unquote(self._url.path).strip("/") or f"passline/{settings.station}"
        self._client: paho.Client | None = None
        where = f"{self._url.hostname}:{self._url.port}/{self._topic}"
        self._mark_name = f"broker {hashlib.sha256(where.encode()).hexdigest()[:16]}"

    def send(self) -> bool:
        client = self._client or self._connect()
        if not client.is_connected():
            raise ConnectionError("the connection was lost")
        mark = Mark(self._own, self._mark_name)
        records = self._own.get_all(self._own.arrivals(parts, mark.id, MESSAGES_AT_ONCE))
        lines = [record.model_dump_json(exclude={"review", "has_pictures"}) for record in records]
        for message in [client.publish(self._topic, line, qos=1) for line in lines]:
            message.wait_for_publish(PATIENCE)
            if not message.is_published():
                raise ConnectionError("it does not acknowledge")
        if self._refusal:
            raise ConnectionError(f"it refuses the topic {self._topic}: {self._refusal}")
        if records:
            mark.move(records[-1].id)
        return len(records) == MESSAGES_AT_ONCE

    def close(self) -> None:
        if client := self._client:
            self._client = None
            client.disconnect()
            client.loop_stop()

    def _connect(self) -> paho.Client:
        """In MQTT 5, since an earlier broker acknowledges even what it refuses."""
        url, answered, self._refusal = self._url, threading.Event(), ""

        def heard(_client: object, _data: object, _about: object, code: ReasonCode, _more: object) -> None:
            self._refusal = str(code) if code.is_failure else self._refusal
            answered.set()

        self._client = client = paho.Client(
            CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5, reconnect_on_failure=False
        )
        client.on_connect = client.on_publish = heard
        if url.username:
            client.username_pw_set(unquote(url.username), unquote(url.password or ""))
        if url.scheme == "mqtts":
            client.tls_set()
        client.connect(url.hostname or "", url.port or (8883 if url.scheme == "mqtts" else 1883), keepalive=15)
        client.loop_start()
        if not answered.wait(PATIENCE) or self._refusal:
            raise ConnectionError(self._refusal or "it does not answer")
        return client


class Forwarding:
    """A thread for each destination. Of the processes that share a store, one at a time does the work."""

    def __init__(self, own: Store, settings: RecordSettings) -> None:
        kinds: dict[Callable[[Store, RecordSettings], Destination], str | None]
        kinds = {Central: settings.url, Broker: settings.mqtt}
        self._troubles: dict[str, str] = {}
        self._busy_since: dict[str, float] = {}
        self._finishing = threading.Event()
        with suppress(OSError):  # the threads will tell
            settings.path.mkdir(0o750, parents=True, exist_ok=True)
        self._threads = [
            threading.Thread(target=self._keep_up, args=(kind(own, settings), settings.path), daemon=True)
            for kind, wanted in kinds.items()
            if wanted
        ]
        for thread in self._threads:
            thread.start()

    @property
    def alarms(self) -> list[str]:
        now = time.monotonic()
        late = {name: "it does not answer" for name, since in self._busy_since.copy().items() if now > since + LATE}
        troubles = self._troubles | late
        return [f"records wait on this box for {name}: {cause}" for name, cause in troubles.items() if cause]

    def finish(self) -> None:
        """Send what is left, unless that takes long. The next start goes on from there."""
        self._finishing.set()
        for thread in self._threads:
            thread.join(PATIENCE / len(self._threads))

    def _keep_up(self, destination: Destination, folder: Path) -> None:
        while True:
            last, pause = self._finishing.is_set(), REST
            self._busy_since[destination.name] = time.monotonic()
            try:
                with (folder / f"{type(destination).__name__.lower()}.lock").open("a") as lock:
                    if try_lock(lock.fileno()):
                        last &= not (more := destination.send())
                        pause, self._troubles[destination.name] = 0 if more else REST, ""
            except Exception as error:
                cause = str(error) if isinstance(error, SetupError | OSError) else describe(error)
                self._troubles[destination.name] = cause
                destination.close()
                pause = RETRY
            self._busy_since[destination.name] = math.inf
            if last:
                return destination.close()
            self._finishing.wait(pause)
