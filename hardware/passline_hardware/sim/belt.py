"""A belt that carries pieces past a camera to a gate. Distances are in seconds of travel at the usual speed."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Layout(NamedTuple):
    pitch: float
    """From one piece to the next."""
    window: float
    """How long a piece is in front of the camera."""
    travel: float
    """From the start of the window to the gate."""


@dataclass(eq=False)
class Piece(Generic[T]):
    serial: int
    kind: T
    start: float
    """The belt's position when the piece enters the window."""
    tracked_id: int = 0


class SimBelt(Generic[T]):
    def __init__(self, layout: Layout, kinds: Iterator[T], lead: float = 0) -> None:
        """The first piece comes after `lead`, and the last when `kinds` runs out."""
        self.layout, self._kinds = layout, kinds
        self.position = 0.0
        self.speed = self.spacing = 1.0
        self.pieces: deque[Piece[T]] = deque()
        self._serial = 0
        self._coming = self._feed(lead + layout.pitch)

    @property
    def empty(self) -> bool:
        return not self.pieces and not self._coming

    @property
    def in_window(self) -> Piece[T] | None:
        newest = self.pieces[-1] if self.pieces else None
        return newest if newest and self.position < newest.start + self.layout.window else None

    @property
    def in_view(self) -> Piece[T] | None:
        """What a picture would show. Between windows that is the next piece, which is the worst that it could be."""
        return self.in_window or self._coming

    def move(self, seconds: float, at_gate: Callable[[Piece[T]], None]) -> None:
        self.position += seconds * self.speed
        while self._coming and self._coming.start <= self.position:
            self.pieces.append(self._coming)
            self._coming = self._feed(self._coming.start + self.layout.pitch * self.spacing)
        while self.pieces and self.pieces[0].start + self.layout.travel <= self.position:
            at_gate(self.pieces.popleft())

    def _feed(self, start: float) -> Piece[T] | None:
        self._serial += 1
        return next((Piece(self._serial, kind, start) for kind in self._kinds), None)
