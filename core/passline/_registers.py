"""The words that a PLC reads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ._inspection import Verdict

PLC_BLOCK = range(8)
"""The register addresses that a PLC may write."""
VISION_BLOCK = range(100, 149)
"""The register addresses that the station writes."""
PUBLISHED_AT = range(116, 148, 2)
"""Where each published measurement starts: a 32-bit float, high word first."""

MAGIC = 0x5601
MAX_ID = 32767
VERDICT_WORDS = {None: 0, Verdict.PASS: 1, Verdict.FAIL: 2, Verdict.ERROR: 3, Verdict.MEASURED: 4}
FAULT_STALLED = 1


class State(IntEnum):
    STARTING = 0
    RUN = 2
    FAULT = 3


@dataclass(frozen=True)
class Outcome:
    """As much of an inspection as a PLC gets."""

    verdict: Verdict | None = None
    code: int = 0
    values: Sequence[float] = ()


def next_id(current: int) -> int:
    """IDs count from 1 to 32767 and round again. They fit a signed word, and 0 means none."""
    return current % MAX_ID + 1


def vision_block(*, beat: int, state: State, result_id: int, outcome: Outcome, not_passed: int) -> list[int]:
    words = dict.fromkeys(VISION_BLOCK, 0)
    words[100] = words[148] = beat
    words[101] = MAGIC
    words[103] = int(state)
    words[107] = result_id
    words[108] = result_id if outcome.verdict is Verdict.PASS else 0
    words[109] = VERDICT_WORDS[outcome.verdict]
    words[110] = int(outcome.code)
    words[112] = FAULT_STALLED if state is State.FAULT else 0
    words[113] = not_passed
    values = [*outcome.values, *[math.nan] * (len(PUBLISHED_AT) - len(outcome.values))]
    words.update(enumerate(np.array(values, ">f4").view(">u2").tolist(), PUBLISHED_AT.start))
    return list(words.values())
