"""What stands between the simulated belt and the station: a tracking PLC, or a bare I/O module. Neither has a clock."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic

from passline import PLC_BLOCK, VISION_BLOCK

from .belt import Piece, SimBelt, T
from .rungs import Rungs

RUN_COIL, ACCEPT_COIL, FIRST_LIGHT_COIL, COILS = 0, 1, 2, 16
SENSOR_INPUT, REJECTING_INPUT = 0, 1
SPEED_REGISTER = 1
FULL_SPEED = 1000
WATCHDOG = 0.3


class Controller(ABC, Generic[T]):
    """Its memory is laid out for Modbus. `sorted_out(piece, accepted)` hears of each piece at the gate."""

    def __init__(self, belt: SimBelt[T], sorted_out: Callable[[Piece[T], bool], None]) -> None:
        self.belt, self._sorted_out = belt, sorted_out
        self.coils, self.inputs, self.registers = [False] * COILS, [False] * COILS, [0] * VISION_BLOCK.stop
        self.written = -math.inf
        """When an output was last written from outside."""
        self._scanned: float | None = None

    @property
    @abstractmethod
    def running(self) -> bool:
        """Whether parts can be accepted."""

    def scan(self, now: float) -> None:
        elapsed, self._scanned = 0 if self._scanned is None else now - self._scanned, now
        self._scan(now, elapsed)

    @abstractmethod
    def restart(self) -> None: ...

    @abstractmethod
    def _scan(self, now: float, elapsed: float) -> None: ...


class TrackingPlc(Controller[T]):
    """Starts the belt when the station first runs, and never stops it again."""

    def __init__(
        self, belt: SimBelt[T], sorted_out: Callable[[Piece[T], bool], None], program: Callable[[], Rungs] = Rungs
    ) -> None:
        super().__init__(belt, sorted_out)
        self._program, self.rungs = program, program()
        self.halted = self._started = False

    @property
    def running(self) -> bool:
        return self.rungs.running and not self.halted

    @property
    def plc_block(self) -> list[int]:
        return self.registers[: PLC_BLOCK.stop]

    def take_vision_block(self, words: Sequence[int]) -> None:
        self.registers[VISION_BLOCK.start :] = words

    def restart(self) -> None:
        self.rungs, self.registers[:], self.coils[:] = self._program(), [0] * VISION_BLOCK.stop, [False] * COILS
        for piece in self.belt.pieces:
            piece.tracked_id = 0

    def _scan(self, now: float, elapsed: float) -> None:
        belt, (pitch, window, _) = self.belt, self.belt.layout
        self._started |= self.running
        if self._started:  # a real PLC misses no edge, so when this process is held up, the belt waits for it
            belt.move(min(elapsed, 0.9 * min(window, pitch * belt.spacing - window) / belt.speed), self._sort)
        if not self.halted:
            piece = belt.in_window
            block = self.rungs.scan(now, self.registers[VISION_BLOCK.start :], window=piece is not None)
            self.registers[: PLC_BLOCK.stop] = block
            if piece and block.trigger_id:
                piece.tracked_id = block.trigger_id

    def _sort(self, piece: Piece[T]) -> None:
        self._sorted_out(piece, not self.halted and self.rungs.accepts(piece.tracked_id))


class BeltModule(Controller[T]):
    """The microcontroller of the manual: a belt, a sensor, a diverter, lights and a watchdog."""

    has_watchdog = True
    sticky = False
    """Once open, the diverter stays so."""
    accepting = False

    @property
    def running(self) -> bool:
        return self.coils[RUN_COIL]

    def restart(self) -> None:
        self.coils[:], self.registers[SPEED_REGISTER] = [False] * COILS, 0

    def _scan(self, now: float, elapsed: float) -> None:
        if self.running:
            self.belt.move(elapsed * self.registers[SPEED_REGISTER] / FULL_SPEED, self._sort)
        if self.has_watchdog and now > self.written + WATCHDOG:
            self.coils[:] = [False] * COILS
        self.accepting = self.coils[ACCEPT_COIL] or (self.sticky and self.accepting)
        self.inputs[SENSOR_INPUT], self.inputs[REJECTING_INPUT] = self.belt.in_window is not None, not self.accepting

    def _sort(self, piece: Piece[T]) -> None:
        self._sorted_out(piece, self.accepting)
