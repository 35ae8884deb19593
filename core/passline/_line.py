"""The path of a part: trigger, frames, steps, rules, verdict, PLC."""

import itertools
import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from typing_extensions import Self

from ._engine import Engine
from ._errors import SetupError, describe
from ._frames import Frame, LostFrame
from ._inspection import ErrorCode, Inspection, Verdict, magnitude
from ._link import Link
from ._plugins import Listeners
from ._publish import Publisher
from ._recipe import Recipe
from ._registers import Outcome
from ._resources import Camera, Plc
from ._station import Station


class Line:
    """A recipe at work on a station. Entering it opens the link, the cameras and the models."""

    def __init__(self, recipe: Recipe, station: Station, cameras: Mapping[str, Camera] | None = None) -> None:
        """`cameras`, one for each of the recipe's views, replace the station's."""
        self.engine = Engine(recipe, runtime=station.runtime, precision=station.precision)
        self._station = station
        self._cameras = cameras or station.cameras_for(recipe.views)
        self._listeners = Listeners([*recipe.plugins, *station.plugins])
        self._period = max(camera.every.to("s") if camera.every else 0 for camera in self._cameras.values())
        self._depths: dict[str, int] = {}
        self._link: Link | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if link := self._station.link:
                plc = self._station.devices[link.device]
                assert isinstance(plc, Plc)
                publisher = Publisher(deadline=link.deadline.to("s"), hold=link.hold.to("s"))
                self._link = stack.enter_context(Link(plc, publisher))
            self._open_cameras(stack)
            stack.enter_context(self.engine)
            if self._link:
                self._link.wait_until_open()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def part_count(self) -> int | None:
        """How many parts the cameras will show, if they know."""
        counts = [count for camera in self._cameras.values() if (count := camera.frame_count()) is not None]
        return max(counts, default=None)

    def run(self, count: int | None = None) -> Iterator[Inspection]:
        """Inspect `count` parts, or all that the cameras have."""
        next_trigger = time.monotonic()
        self._tell("ready", next_trigger)
        for number in itertools.islice(itertools.count(1), count):
            self._wait_until(next_trigger)
            triggered = time.monotonic()
            next_trigger = max(next_trigger + self._period, triggered)
            self._tell("trigger", triggered)
            frames = {view: self._grab(view) for view in self._cameras}
            if not any(frames.values()):
                break
            inspection = self._publish(self._inspect(frames, number), triggered)
            self._listeners.inspection_finished(inspection)
            yield inspection
        if link := self._station.link:
            self._wait_until(time.monotonic() + link.hold.to("s"))  # the last result gets its time like any other

    def _grab(self, view: str) -> Frame | LostFrame | None:
        try:
            frame = self._cameras[view].grab()
            if frame is None:
                return None
            if not isinstance(frame, Frame):
                raise TypeError(f"grab() gave {type(frame).__name__}, not a Frame")
            # A camera that has shown 16 bits still has them when its light fails, and must not be brightened as 12.
            self._depths[view] = frame.bits or max(frame.depth(), self._depths.get(view, 0))
            return replace(frame, bits=self._depths[view])
        except LostFrame as lost:
            return lost
        except (Exception, SystemExit) as error:
            return LostFrame(f"the camera failed: {describe(error)}")

    def _inspect(self, frames: Mapping[str, Frame | LostFrame | None], number: int) -> Inspection:
        names = {
            _part_name(str(frame.part), view, len(frames)) for view, frame in frames.items() if frame and frame.part
        }
        part = min(names, default="") or str(number)
        faults = [
            (f"{view}: " if view else "") + str(frame or "the camera has no more frames")
            for view, frame in frames.items()
            if not isinstance(frame, Frame)
        ]
        if len(names) > 1:
            faults.append(f"the frames show different parts: {' and '.join(sorted(names))}")
        if faults:
            return Inspection(part, Verdict.ERROR, "; ".join(faults), ErrorCode.NO_FRAME)
        return self.engine.inspect({view: frame for view, frame in frames.items() if isinstance(frame, Frame)}, part)

    def _publish(self, inspection: Inspection, triggered: float) -> Inspection:
        now, link = time.monotonic(), self._station.link
        inspection.ms = 1000 * (now - triggered)
        if link is None:
            return inspection
        if inspection.ms > link.deadline.to("ms"):
            reason = f"took {inspection.ms:.0f} ms, and the deadline is {link.deadline}"
            inspection = replace(inspection, verdict=Verdict.ERROR, reason=reason, code=ErrorCode.TOO_LATE, warnings=())
        values: list[Any] = [inspection.measurements.get(name, math.nan) for name in self.engine.recipe.publish]
        self._tell("finish", now, Outcome(inspection.verdict, inspection.code, list(map(magnitude, values))))
        return inspection

    def _wait_until(self, moment: float) -> None:
        if moment > (now := time.monotonic()):
            self._tell("idle", now, moment)
            time.sleep(moment - now)

    def _tell(self, event: str, *arguments: object) -> None:
        if self._link:
            self._link.tell(event, *arguments)

    def _open_cameras(self, stack: ExitStack) -> None:
        if len(set(map(id, self._cameras.values()))) < len(self._cameras):
            raise SetupError("the recipe uses one camera under two names. Name it in every `capture`, or in none")
        failures = []
        for view, camera in self._cameras.items():
            try:
                stack.enter_context(camera.open())
            except Exception as error:
                failures.append((f"{view}: " if view else "") + describe(error))
        if failures:
            raise SetupError(*failures)


def _part_name(frame_name: str, view: str, views: int) -> str:
    """With several cameras, `a_side.png` and `a_front.jpg` show the part `a`, and frame 7 of any videos `#7`."""
    if views == 1:
        return frame_name
    if number := re.search(r"#\d+$", frame_name):
        return number[0]
    return re.sub(rf"(^|_){re.escape(view)}$", "", PurePath(frame_name).stem, flags=re.IGNORECASE)
