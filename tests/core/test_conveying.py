"""The rules of the conveyor handshake. Times are in hundredths of a second."""

import pytest

from passline import Conveying, ErrorCode, Fault, Outcome, Verdict


def play(covered, *, capture=2, analysis=10, verdict=Verdict.PASS, unread=(), stuck=(), standing=(), fault=()):
    """Gives the times at which the diverter is open and the belt stopped, and each part's reason code."""
    station = Conveying(deadline=1, gate_after=0.5, gate_open=0.2, blind=0.055)
    accepting, opened, stopped, codes, due = False, [], [], [], []
    for tick in range(400):
        now = tick / 100 + 1e-6 * tick
        if tick not in unread:
            station.hear(now, [tick in covered, accepting or tick in stuck, tick not in standing], now)
        station.tick(now, 0, Fault.CAMERA if tick in fault else Fault.NONE)
        if part := station.next_part(now, idle_worker=True):
            due.append((tick, part))
        for start, part in due:
            if tick == start + capture:
                station.captured(now, part)
            if tick == start + capture + analysis:
                station.judge(now, part, Outcome(verdict, verdict is Verdict.FAIL))
        run, accepting = station.say(now, 1)
        opened += [tick] * accepting
        stopped += [tick] * (not run)
        codes += [part.outcome.code for part in station.settled()]
    return opened, stopped, codes


def parts(*starts):
    return {tick for start in starts for tick in range(start, start + 10)}


def test_each_good_part_gets_one_pulse():
    assert play(parts(100, 171)) == ([*range(150, 170), *range(221, 241)], [], [0, 0])


@pytest.mark.parametrize(
    ("covered", "trouble", "codes"),
    [
        (parts(100), {"verdict": Verdict.FAIL}, [1]),
        (parts(100), {"verdict": Verdict.MEASURED}, [0]),
        (parts(100), {"analysis": 49}, [ErrorCode.TOO_LATE]),
        (parts(100), {"capture": 9}, [ErrorCode.MISSED]),
        (parts(100, 140), {}, [ErrorCode.TOO_CLOSE] * 2),
        (parts(100, 140, 200), {}, [ErrorCode.TOO_CLOSE] * 3),
        (parts(100, 110, 120), {}, [ErrorCode.TOO_CLOSE]),
        (parts(30), {}, [ErrorCode.TOO_CLOSE]),
        (parts(100), {"unread": range(130, 137)}, [ErrorCode.ABANDONED]),
        (parts(100), {"unread": range(70, 77)}, [ErrorCode.TOO_CLOSE]),
        (parts(100), {"standing": [130]}, [ErrorCode.ABANDONED]),
        (parts(100), {"fault": [130]}, [ErrorCode.ABANDONED]),
        (parts(100), {"stuck": [130]}, [ErrorCode.ABANDONED]),
    ],
)
def test_the_diverter_stays_at_reject(covered, trouble, codes):
    opened, _, found = play(covered, **trouble)
    assert (opened, found) == ([], codes)


def test_a_part_that_comes_during_the_pulse_ends_it():
    opened, _, codes = play(parts(100, 160))
    assert (opened, codes) == ([*range(150, 160)], [ErrorCode.TOO_CLOSE] * 2)


def test_a_diverter_that_does_not_return_stops_the_belt_before_the_next_part_can_reach_it():
    _, stopped, _ = play(parts(100), stuck=range(170, 300))
    assert (stopped[0], stopped[-1]) == (194, 299)


def test_the_belt_does_not_start_until_the_diverter_is_at_reject():
    assert play(parts(), stuck=range(50))[1] == list(range(50))
