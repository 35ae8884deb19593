import math
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passline import VISION_BLOCK, ErrorCode, Fault, Outcome, Publisher, Verdict

PASS, FAIL = Outcome(Verdict.PASS, 0, [1.5]), Outcome(Verdict.FAIL, 7, [2.5])
STATE, RESULT, PASS_ID, VERDICT, REASON, FAULT, NOT_PASSED = 103, 107, 108, 109, 110, 112, 113


@pytest.fixture
def publisher():
    return Publisher(deadline=0.5, hold=2, every=0)


def read(publisher, now, *addresses, fault=Fault.NONE):
    publisher.tick(now, 0, fault)
    words = dict(zip(VISION_BLOCK, publisher.say(now, 1), strict=True))
    return [words[address] for address in addresses]


def trigger(publisher, now):
    publisher.tick(now, 0)
    return publisher.next_part(now, idle_worker=True)


def judge(publisher, now, outcome):
    publisher.judge(now + 0.1, trigger(publisher, now), outcome)
    assert len(list(publisher.settled())) >= 1


def first_value(publisher, now):
    return struct.unpack(">f", struct.pack(">HH", *read(publisher, now, 116, 117)))[0]


def test_results_follow_each_other(publisher):
    judge(publisher, 0, PASS)
    assert read(publisher, 0.2, 101, STATE, RESULT, PASS_ID, VERDICT, REASON, NOT_PASSED) == [22017, 2, 1, 1, 1, 0, 0]
    judge(publisher, 0.3, FAIL)
    assert read(publisher, 0.5, RESULT, PASS_ID, VERDICT, REASON, NOT_PASSED) == [2, 0, 2, 7, 1]
    assert first_value(publisher, 0.5) == 2.5


def test_a_result_is_withdrawn_after_its_hold(publisher):
    judge(publisher, 0, PASS)
    assert read(publisher, 2.0, STATE, PASS_ID) == [2, 1]
    assert read(publisher, 2.2, STATE, RESULT, PASS_ID, VERDICT) == [2, 0, 0, 0]
    assert math.isnan(first_value(publisher, 2.2))


def test_a_late_pass_stays_an_error(publisher):
    part = trigger(publisher, 0)
    assert read(publisher, 0.6, RESULT, VERDICT, REASON) == [1, 3, ErrorCode.TOO_LATE]
    publisher.judge(0.7, part, PASS)
    assert read(publisher, 0.8, STATE, RESULT, PASS_ID, VERDICT, NOT_PASSED) == [2, 1, 0, 3, 1]


def test_an_overtaken_pass_does_not_hide_a_newer_reject(publisher):
    slow, quick = trigger(publisher, 0), trigger(publisher, 0.1)
    publisher.judge(0.2, quick, FAIL)
    assert list(publisher.settled()) == []
    publisher.judge(0.3, slow, PASS)
    assert read(publisher, 0.3, RESULT, PASS_ID) == [2, 0]
    assert list(publisher.settled()) == [slow, quick]


def test_a_fault_withdraws_the_pass_and_lasts_until_a_part_comes_through(publisher):
    judge(publisher, 0, PASS)
    assert read(publisher, 0.2, STATE, FAULT, PASS_ID, fault=Fault.STALLED) == [3, 1, 0]
    assert publisher.next_part(0.2, idle_worker=True) is None
    assert read(publisher, 0.3, STATE, FAULT, PASS_ID) == [0, 0, 0]
    judge(publisher, 0.4, PASS)
    assert read(publisher, 0.6, STATE, PASS_ID) == [2, 2]


def test_triggers_keep_their_pace_without_drifting_or_catching_up():
    publisher = Publisher(deadline=9, hold=2, every=1)
    times = [0, 0.9, 1.2, 1.9, 2.0, 5.5, 5.6, 6.4, 6.5]
    assert [now for now in times if trigger(publisher, now)] == [0, 1.2, 2.0, 5.5, 6.5]


def test_ids_and_the_count_wrap_past_zero(publisher):
    for number in range(32768):
        judge(publisher, number, FAIL)
    assert read(publisher, 32768, RESULT, NOT_PASSED) == [1, 1]


@given(st.lists(st.tuples(st.floats(0.001, 3), st.floats(0, 3), st.sampled_from(Verdict)), max_size=20))
def test_only_a_timely_pass_is_ever_shown_as_one(parts):
    publisher, now, passed = Publisher(deadline=0.5, hold=2, every=0), 0, []
    for number, (pause, work, verdict) in enumerate(parts, 1):
        start = now + pause
        now = start + work
        part = trigger(publisher, start)
        assert read(publisher, now, PASS_ID)[0] in [0, *passed]
        publisher.judge(now, part, Outcome(verdict))
        if verdict is Verdict.PASS and now <= start + 0.5:
            passed.append(number)
        expected = [number, number if number in passed else 0, number - len(passed)]
        assert read(publisher, now, RESULT, PASS_ID, NOT_PASSED) == expected
    publisher.stop(now)
    assert read(publisher, now, STATE, RESULT, PASS_ID, VERDICT) == [0, 0, 0, 0]


def test_every_turn_is_either_taken_or_counted_as_dropped():
    publisher = Publisher(deadline=9, hold=2, every=0.25)
    parts = [trigger(publisher, now) for now in (5, 5.3, 5.4, 6.1, 6.7, 7.1)]
    assert [part and part.dropped for part in parts] == [0, 0, None, 2, 1, 0]
