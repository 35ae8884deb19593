"""The two blocks of words that the station and a PLC exchange. `inspect plc export` writes from these definitions."""

import array
import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Annotated, NamedTuple

from ._inspection import ErrorCode, Verdict

PLC_BLOCK = range(8)
"""The register addresses that a PLC writes."""
VISION_BLOCK = range(100, 149)
"""The register addresses that the station writes: a `VisionHead`, the measurements, and the Beat again."""
PUBLISHED_AT = range(116, 148, 2)
"""Where each published measurement starts: a 32-bit float, high word first."""

MAGIC = 0x5601
MAX_ID = 32767
VERDICT_WORDS = {None: 0, Verdict.PASS: 1, Verdict.FAIL: 2, Verdict.ERROR: 3, Verdict.MEASURED: 4}


class State(IntEnum):
    """How far the station is with its PLC. Parts are taken only in RUN."""

    STARTING = 0
    OFFER = 1
    RUN = 2
    FAULT = 3


class Fault(IntEnum):
    """Why the state is FAULT. RECORDS alone leaves the state as it is, since no disk may stop a verdict."""

    NONE = 0
    STALLED = 1
    CAMERA = 2
    UNKNOWN_RECIPE = 3
    RECIPE_FAILED = 4
    IO = 5
    DIVERTER = 6
    RECORDS = 7

    @property
    def meaning(self) -> str:
        return (
            "no fault",
            "the analysis has stalled",
            "a camera is not working",
            "the station has no recipe of the number wanted",
            "the recipe's models or resources do not open",
            "a light or the conveyor cannot be reached",
            "the diverter has not returned to reject",
            "records cannot be written, or are being lost. Parts are still judged",
        )[self]


class PlcBlock(NamedTuple):
    """What a PLC writes."""

    beat: Annotated[int, "Advances with every update"]
    magic: Annotated[int, "Always 22017 (0x5601)"]
    link_id: Annotated[int, "The LinkId that the station offered, or 0"]
    recipe: Annotated[int, "The recipe wanted"]
    trigger_id: Annotated[int, "The part that can be photographed now, or 0"]
    result_ack: Annotated[int, "The ResultId last read"]
    spare: Annotated[int, "Always 0"]
    beat_again: Annotated[int, "Equals Beat"]

    def misalignment(self) -> str:
        """What a wrong Magic suggests."""
        if MAGIC in self:
            cause = f"It is word {self.index(MAGIC)} and not word 1, so the block starts at the wrong address"
        elif self.magic == int.from_bytes(MAGIC.to_bytes(2, "big"), "little"):
            cause = "The bytes of each word are swapped"
        else:
            cause = "Is this the right device and address?"
        return f"Magic is {self.magic}, not {MAGIC}. {cause}"


class VisionHead(NamedTuple):
    """The start of what the station writes."""

    beat: Annotated[int, "Advances with every update, and at least every 50 ms"]
    magic: Annotated[int, "Always 22017 (0x5601)"]
    link_id: Annotated[int, "New with every offer"]
    state: Annotated[int, "0 starting or stopping, 1 OFFER, 2 RUN, 3 fault"]
    recipe: Annotated[int, "The recipe loaded"]
    armed_id: Annotated[int, "The part for which the cameras are armed"]
    captured_id: Annotated[int, "The part whose pictures are complete"]
    result_id: Annotated[int, "The part that this result is for, or 0"]
    pass_id: Annotated[int, "ResultId if that part passed, otherwise 0"]
    verdict: Annotated[int, "0 none, 1 PASS, 2 FAIL, 3 ERROR, 4 MEASURED"]
    reason: Annotated[int, "The reason code"]
    free_places: Annotated[int, "How many more parts the station can hold"]
    fault: Annotated[int, "The fault code"]
    not_passed: Annotated[int, "Counts the results that were not PASS, wrapping like an ID"]

    def block(self, outcome: "Outcome") -> list[int]:
        """The whole vision block."""
        return [*map(int, self), 0, 0, *outcome.words, self.beat]


@dataclass(frozen=True)
class Outcome:
    """As much of an inspection as a PLC gets."""

    verdict: Verdict | None = None
    code: int = 0
    values: Sequence[float] = ()
    reason: str = ""
    """Given only for an ERROR that the station found, and not the recipe."""

    @staticmethod
    def error(code: ErrorCode, reason: str) -> "Outcome":
        return Outcome(Verdict.ERROR, code, (), reason)

    @cached_property
    def words(self) -> list[int]:
        floats = array.array("f", [*self.values, *[math.nan] * (len(PUBLISHED_AT) - len(self.values))])
        return [word for bits in memoryview(floats).cast("B").cast("I") for word in divmod(bits, 0x10000)]


def next_id(current: int) -> int:
    """IDs count from 1 to 32767 and round again. They fit a signed word, and 0 means none."""
    return current % MAX_ID + 1
