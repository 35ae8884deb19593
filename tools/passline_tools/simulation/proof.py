"""Runs parts past the station while it suffers faults, and checks the gate against the fault-free verdicts."""

import itertools
import random
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from passline_hardware.sim.belt import Piece
from passline_hardware.sim.line import Sample

from .faults import OF_THE_RECORDS, Fault, Objection
from .rig import Rig

NO_FAULT = "no fault"
LEAST_CALM = 3.0
PATIENCE = 30.0
STARTING_PATIENCE = 300.0


@dataclass
class Tally:
    """What happened from the start of a fault to the start of the next."""

    times: int = 0
    parts: int = 0
    wrong_accepts: int = 0
    good_lost: int = 0
    """Good parts that pass without faults, and were rejected."""
    recovery: float = 0
    """The longest from the fault's end until the line ran for good."""


class Proof:
    def __init__(self, good: Sequence[Sample], bad: Sequence[Sample], passing: Collection[Sample], seed: int) -> None:
        """`passing` are the samples whose verdict without faults is PASS."""
        self._piles, self._good, self._passing = (good, bad), set(good), passing
        self._order, self._chance = random.Random(seed), random.Random(seed)
        self._phase, self._feeding = NO_FAULT, True
        self.tallies: dict[str, Tally] = defaultdict(Tally)
        self.wrong: list[str] = []
        self.fed = self.good_fed = self.good_through = 0
        self.unrecovered = ""
        self._unmet: list[str] = []

    @property
    def parts(self) -> int:
        return sum(tally.parts for tally in self.tallies.values())

    @property
    def objections(self) -> list[str]:
        """Why the proof has failed, if it has."""
        found = [f"WRONG ACCEPT: {part}" for part in self.wrong] + self._unmet
        if self.unrecovered:
            found.append(f"the line did not run steadily within {PATIENCE:.0f} s of: {self.unrecovered}")
        if 2 * self.good_through < self.good_fed or not self.good_fed:
            found.append(f"only {self.good_through} of {self.good_fed} good parts got through, which is under half")
        return found

    def feed(self) -> Iterator[Sample]:
        """Good and bad in equal shares, so that a mix-up of neighbours is likely to show."""
        while self._feeding:
            self.fed += 1
            yield self._order.choice(self._order.choice(self._piles))

    def sorted_out(self, piece: Piece[Sample], accepted: bool) -> None:
        tally, good, passes = self.tallies[self._phase], piece.kind in self._good, piece.kind in self._passing
        tally.parts += 1
        tally.good_lost += good and passes and not accepted
        self.good_fed += good
        self.good_through += good and accepted
        if accepted and not passes:
            tally.wrong_accepts += 1
            self.wrong.append(f"part {piece.serial} ({piece.kind.name}), during {self._phase}")

    async def run(self, rig: Rig, faults: Mapping[str, Fault], parts: int, progress: Callable[[str], None]) -> None:
        """Inject each fault once, and go on in rounds until `parts` have been fed."""
        give_up = time.monotonic() + STARTING_PATIENCE
        while not rig.line.controller.running and time.monotonic() < give_up:
            await rig.tick()
        await self._settle(rig, time.monotonic())
        for number, (name, fault) in enumerate(itertools.cycle(faults.items())):
            if self.unrecovered or (number >= len(faults) and self.fed >= parts):
                break
            self._phase, began = name, time.monotonic()
            progress(name)
            try:
                await fault(rig, self._chance)
            except Objection as objection:
                self._unmet.append(f"during {name}, {objection}")
            self.tallies[name].times += 1
            await self._settle(rig, time.monotonic() if name in OF_THE_RECORDS else began)
        while not self.unrecovered and not rig.line.belt.empty:
            self._feeding = self.fed < parts
            progress(self._phase)
            await rig.tick()

    async def _settle(self, rig: Rig, began: float) -> None:
        """Wait until the line has run for twice as long as the fault kept it from that."""
        layout, ended = rig.line.belt.layout, time.monotonic()
        down = ended
        while (now := time.monotonic()) < down + max(LEAST_CALM, 6 * layout.pitch, 2 * (down - began + layout.travel)):
            down = down if rig.line.controller.running else now
            if down > ended + PATIENCE:
                self.unrecovered = self._phase
                break
            await rig.tick()
        if self._phase != NO_FAULT:
            self.tallies[self._phase].recovery = max(self.tallies[self._phase].recovery, down - ended)
