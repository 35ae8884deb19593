"""Acquisition: from a trigger to the frames of one part."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple

from typing_extensions import Self

from ._errors import InspectionError, SetupError, describe
from ._frames import Frame, LostFrame
from ._resources import Camera


class Source(NamedTuple):
    """Where one of a recipe's views comes from."""

    view: str
    camera: Camera
    light: str = ""
    settle: float = 0


@dataclass
class Exposure:
    """The frames of one trigger, by view. With a `fault`, the part is ERROR."""

    name: str
    frames: dict[str, Frame]
    fault: str = ""


class Acquisition:
    """Holds the cameras of every recipe, by number. `switch(light, on)` returns once that is confirmed, or raises."""

    def __init__(
        self,
        sources: Mapping[int, Sequence[Source]],
        switch: Callable[[str, bool], None],
        taken: Mapping[int, int] | None = None,
    ) -> None:
        """`taken` counts each recipe's earlier parts, after which a recording carries on."""
        self._sources, self._switch, self._taken = sources, switch, dict(taken or {})
        self._by_light = {
            recipe: {source.light: [other for other in own if other.light == source.light] for source in own}
            for recipe, own in sources.items()
        }
        self._stack = ExitStack()
        self.broken = ""
        """Why the cameras must be opened again."""

    def __enter__(self) -> Self:
        every = [(number, source) for number, sources in self._sources.items() for source in sources]
        failures = []
        with ExitStack() as stack:
            for source in {id(source.camera): source for _, source in every}.values():
                try:
                    stack.enter_context(source.camera.open())
                    source.camera.skip(
                        sum(self._taken.get(n, 0) for n, other in every if other.camera is source.camera)
                    )
                except Exception as error:
                    failures.append(_about("" if source.light else source.view, describe(error)))
            if failures:
                raise SetupError(*failures)
            self._stack, self.broken = stack.pop_all(), ""
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(Exception):  # a camera that has gone cannot be closed politely
            self._stack.close()

    @property
    def part_count(self) -> int | None:
        """How many parts the cameras will show for the first recipe, if they know."""
        cameras = [source.camera for source in self._sources[0]]
        counts = [
            -(-count // sum(other is camera for other in cameras))
            for camera in cameras
            if (count := camera.frame_count()) is not None
        ]
        return max(counts, default=None)

    def take(self, recipe: int, armed: Callable[[], None] | None = None) -> Exposure | None:
        """Photograph one part, or give None if the cameras have run out."""
        self._taken[recipe] = self._taken.get(recipe, 0) + 1
        frames: dict[str, Frame | LostFrame | None] = {}
        try:
            for light, sources in self._by_light[recipe].items():
                frames |= self._strobe(sources) if light else self._expose(sources, armed)
        except InspectionError as error:
            return Exposure("", {}, str(error))
        return _assemble(frames) if any(frames.values()) else None

    def _strobe(self, sources: Sequence[Source]) -> dict[str, Frame | LostFrame | None]:
        try:
            self._switch(sources[0].light, True)
            time.sleep(sources[0].settle)
            return self._expose(sources, None)
        finally:
            self._switch(sources[0].light, False)

    def _expose(
        self, sources: Sequence[Source], armed: Callable[[], None] | None
    ) -> dict[str, Frame | LostFrame | None]:
        lost = {source.view: fault for source in sources if (fault := self._attempt(source, _arm))}
        if armed and not lost:
            armed()
        return {source.view: lost.get(source.view) or self._attempt(source, self._grab) for source in sources}

    def _attempt(self, source: Source, action: Callable[[Source], Frame | None]) -> Frame | LostFrame | None:
        try:
            return action(source)
        except LostFrame as lost:
            return lost
        except (Exception, SystemExit) as error:
            self.broken = _about(source.view, describe(error))
            return LostFrame(f"the camera failed: {describe(error)}")

    def _grab(self, source: Source) -> Frame | None:
        frame = source.camera.grab()
        if frame is None:
            return None
        if not isinstance(frame, Frame):
            raise TypeError(f"grab() gave {type(frame).__name__}, not a Frame")
        pixels = frame.pixels.copy() if source.light else frame.pixels  # the next light may fill the same buffer
        # Never a guess, which would brighten the dark picture of a failed light into one that can pass.
        return Frame(pixels, frame.part, frame.bits or 8 * pixels.itemsize)


def _arm(source: Source) -> None:
    source.camera.arm()


def _assemble(frames: Mapping[str, Frame | LostFrame | None]) -> Exposure:
    names = {_part_name(str(frame.part), view, len(frames)) for view, frame in frames.items() if frame and frame.part}
    faults = [
        _about(view, str(frame or "the camera has no more frames"))
        for view, frame in frames.items()
        if not isinstance(frame, Frame)
    ]
    if len(names) > 1:
        faults.append(f"the frames show different parts: {' and '.join(sorted(names))}")
    whole = {view: frame for view, frame in frames.items() if isinstance(frame, Frame)}
    return Exposure(min(names, default=""), whole, "; ".join(faults))


def _about(view: str, message: str) -> str:
    return f"{view}: {message}" if view else message


def _part_name(frame_name: str, view: str, views: int) -> str:
    """With several views, `a_side.png` and `a_front.jpg` show the part `a`, and frame 7 of any videos `#7`."""
    if views == 1:
        return frame_name
    if number := re.search(r"#\d+$", frame_name):
        return number[0]
    return re.sub(rf"(^|_){re.escape(view)}$", "", PurePath(frame_name).stem, flags=re.IGNORECASE)
