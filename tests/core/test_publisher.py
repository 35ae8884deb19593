import math
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passline import VISION_BLOCK, ErrorCode, Outcome, Publisher, Verdict

PASS, FAIL = Outcome(Verdict.PASS, 0, [1.5]), Outcome(Verdict.FAIL, 7, [2.5])
STATE, RESULT, PASS_ID, VERDICT, REASON, FAULT, NOT_PASSED = 103, 107, 108, 109, 110, 112, 113


@pytest.fixture
def publisher():
    publisher = Publisher(deadline=0.5, hold=2)
    publisher.ready(0)
    return publisher


def read(publisher, now, *addresses):
    words = dict(zip(VISION_BLOCK, publisher.block(now), strict=True))
    return [words[address] for address in addresses]


def judge(publisher, now, outcome):
    publisher.trigger(now)
    publisher.finish(now + 0.1, outcome)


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
    publisher.idle(0.1, until=60)
    assert read(publisher, 2.0, STATE, PASS_ID) == [2, 1]
    assert read(publisher, 2.2, STATE, RESULT, PASS_ID, VERDICT) == [2, 0, 0, 0]
    assert math.isnan(first_value(publisher, 2.2))


def test_a_late_pass_stays_an_error(publisher):
    publisher.trigger(0)
    assert read(publisher, 0.6, RESULT, VERDICT, REASON) == [1, 3, ErrorCode.TOO_LATE]
    publisher.finish(0.7, PASS)
    assert read(publisher, 0.8, STATE, RESULT, PASS_ID, VERDICT, NOT_PASSED) == [2, 1, 0, 3, 1]


def test_a_stall_is_a_fault_until_a_part_comes_through(publisher):
    publisher.trigger(0)
    assert read(publisher, 1.6, STATE, FAULT) == [3, 1]
    publisher.finish(5, PASS)
    assert read(publisher, 5, STATE, FAULT, PASS_ID) == [0, 0, 0]
    judge(publisher, 5.1, PASS)
    assert read(publisher, 5.3, STATE, PASS_ID) == [2, 2]


def test_a_stall_between_parts_withdraws_the_pass(publisher):
    judge(publisher, 0, PASS)
    assert read(publisher, 1.7, STATE, PASS_ID, VERDICT) == [3, 0, 0]


def test_ids_and_the_count_wrap_past_zero(publisher):
    for _ in range(32768):
        judge(publisher, 0, FAIL)
    assert read(publisher, 0.1, RESULT, NOT_PASSED) == [1, 1]


@given(st.lists(st.tuples(st.floats(0, 3), st.floats(0, 3), st.sampled_from(Verdict)), max_size=20))
def test_only_a_timely_pass_is_ever_shown_as_one(parts):
    publisher, now, passed = Publisher(deadline=0.5, hold=2), 0, []
    publisher.ready(now)
    for number, (pause, work, verdict) in enumerate(parts, 1):
        start = now + pause
        now = start + work
        publisher.trigger(start)
        assert read(publisher, now, PASS_ID)[0] in [0, *passed]
        publisher.finish(now, Outcome(verdict))
        if verdict is Verdict.PASS and now <= start + 0.5:
            passed.append(number)
        expected = [number, number if number in passed else 0, number - len(passed)]
        assert read(publisher, now, RESULT, PASS_ID, NOT_PASSED) == expected
    publisher.stop()
    assert read(publisher, now, STATE, RESULT, PASS_ID, VERDICT) == [0, 0, 0, 0]
