"""The rules of the tracked handshake, one by one."""

import random

import pytest

from passline import MAGIC, ErrorCode, Fault, Outcome, PlcBlock, State, Tracked, Verdict, VisionHead

PASS, FAIL = Outcome(Verdict.PASS), Outcome(Verdict.FAIL, 7)


class Talk:
    """A handshake, and a PLC block whose words are set by hand."""

    def __init__(self):
        self.station, self.now, self.loaded = Tracked(deadline=1, timeout=0.5, last_link_id=40), 0, 0
        self.block = PlcBlock(0, MAGIC, 0, 0, 0, 0, 0, 0)

    def send(self, **words):
        beat = self.block.beat + 1
        self.block = self.block._replace(**{"beat": beat, "beat_again": beat} | words)
        self.wait(0.001)
        self.station.hear(self.now, self.block, self.now)
        return self.wait(0)

    def wait(self, seconds, fault=Fault.NONE):
        self.now += seconds
        self.station.tick(self.now, self.loaded, fault)
        return VisionHead(*self.station.say(self.now, 1)[:14])

    def join(self):
        self.wait(0.2)
        assert self.send(link_id=self.send(trigger_id=0).link_id).state == State.RUN

    def shoot(self, trigger_id):
        self.send(trigger_id=trigger_id)
        if part := self.station.next_part(self.now, idle_worker=True):
            self.station.armed(part)
            self.station.captured(self.now, part)
        return part

    def judge(self, part, outcome):
        self.station.judge(self.now, part, outcome)
        return self.wait(0)


@pytest.fixture
def talk():
    talk = Talk()
    talk.join()
    return talk


def test_no_offer_before_the_pipeline_is_ready_and_none_that_the_plc_already_holds():
    talk = Talk()
    talk.loaded = None
    assert talk.send(link_id=41).state == State.STARTING
    talk.loaded = 0
    assert talk.send()[2:4] == talk.send()[2:4] == (42, State.OFFER)


@pytest.mark.parametrize("damage", [{"magic": 0x0156}, {"beat_again": 999}, {"beat": 2, "beat_again": 2}])
def test_a_damaged_or_old_block_is_not_adopted(talk, damage):
    talk.send(trigger_id=5, **damage)
    assert talk.station.next_part(talk.now, idle_worker=True) is None


def test_a_held_trigger_is_one_part_and_is_armed_before_it_is_captured(talk):
    talk.send(trigger_id=5)
    part = talk.station.next_part(talk.now, idle_worker=True)
    assert talk.send()[5:7] == (0, 0)
    talk.station.armed(part)
    assert talk.send()[5:7] == (5, 0)
    talk.station.captured(talk.now, part)
    assert talk.send()[5:7] == (5, 5)
    assert talk.shoot(5) is None


def test_results_come_as_they_finish_and_each_waits_for_its_acknowledgement(talk):
    first, second = talk.shoot(32767), talk.shoot(1)
    assert talk.judge(second, PASS)[7:11] == (1, 1, 1, 0)
    assert talk.judge(first, FAIL).result_id == talk.send(result_ack=32767).result_id == 1
    assert talk.send(result_ack=1)[7:11] == (32767, 0, 2, 7)
    assert talk.send(result_ack=32767)[7:11] == (0, 0, 0, 0)
    assert [(part.id, part.acknowledged) for part in talk.station.settled()] == [(32767, True), (1, True)]


def test_a_part_that_leaves_before_its_picture_cannot_pass(talk):
    talk.send(trigger_id=5)
    part = talk.station.next_part(talk.now, idle_worker=True)
    talk.send(trigger_id=0)
    talk.station.captured(talk.now, part)
    vision = talk.judge(part, PASS)
    assert (vision.captured_id, vision.result_id, vision.pass_id, vision.reason) == (0, 5, 0, ErrorCode.MISSED)


def test_a_late_pass_is_an_error_even_if_no_tick_came_between(talk):
    part = talk.shoot(5)
    talk.station.judge(talk.now + 1.01, part, PASS)
    assert (part.outcome.verdict, part.outcome.code) == (Verdict.ERROR, ErrorCode.TOO_LATE)


def test_a_full_queue_skips_the_capture_and_holds_no_more(talk):
    taken, reported = [], 0
    for trigger_id in range(1, 1001):
        if part := talk.shoot(trigger_id):
            taken.append(trigger_id)
            talk.judge(part, PASS)
        reported += len(list(talk.station.settled()))
    assert (taken, talk.send().free_places, reported) == (list(range(1, 16)), 0, 999)
    assert talk.send(result_ack=1).free_places == 1
    assert talk.station.next_part(talk.now, idle_worker=True).id == 1000


@pytest.mark.parametrize(
    "upset",
    [
        lambda talk: talk.wait(0.6),
        lambda talk: talk.send(link_id=0),
        lambda talk: talk.send(recipe=2),
        lambda talk: talk.wait(0, Fault.STALLED),
    ],
    ids=["timeout", "restart", "recipe", "fault"],
)
def test_a_reply_from_before_a_new_link_cannot_pass_a_part_of_the_same_id(talk, upset):
    waiting, old = talk.shoot(4), talk.shoot(5)
    link_id = talk.judge(waiting, PASS).link_id
    vision = upset(talk)
    assert vision.state in (State.STARTING, State.FAULT)
    assert (vision.link_id, *vision[5:10]) == (0,) * 6
    talk.loaded = talk.block.recipe
    talk.wait(0)
    talk.join()
    talk.shoot(5)
    vision = talk.judge(old, PASS)
    assert (vision.result_id, vision.recipe) == (0, talk.loaded)
    assert vision.link_id != link_id
    assert (waiting.acknowledged, old.outcome.code) == (False, ErrorCode.ABANDONED)


def test_a_stop_is_for_good(talk):
    talk.judge(talk.shoot(5), PASS)
    talk.station.stop(talk.now)
    talk.wait(0.2)
    assert talk.send()[1:10] == (MAGIC, *[0] * 8)


@pytest.mark.parametrize("seed", range(5))
def test_whatever_comes_in_whatever_order_only_a_timely_pass_of_this_link_is_shown_as_one(talk, seed):
    """The PLC keeps to no protocol, and workers answer late, twice, or for parts that were given up."""
    chance, started, earned, settled, shown = random.Random(seed), [], set(), [], 0
    for _ in range(3000):
        event, head = chance.randrange(100), talk.wait(0)
        if event < 30:
            if part := talk.shoot(chance.randrange(6)):
                started.append((part, head.link_id, []))
        elif event < 60 and started:
            part, _, answers = chance.choice(started[-4:])
            answers.append(chance.choice([PASS, FAIL, Outcome(Verdict.MEASURED)]))
            talk.judge(part, answers[-1])
            if answers == [PASS] and talk.now <= part.triggered + 1:
                earned.add(part)
        elif event < 80:
            talk.send(result_ack=chance.choice([head.result_id, chance.randrange(6)]))
        elif event < 90:
            talk.send(link_id=head.link_id, recipe=0, magic=MAGIC)
            talk.wait(0.2)
        elif event < 93:
            talk.send(**{chance.choice(PlcBlock._fields): chance.randrange(2**16)})
        elif event < 95:
            talk.wait(chance.uniform(0, 1), chance.choice(list(Fault)))
        settled += talk.station.settled()
        if (head := talk.wait(0)).pass_id:
            shown += 1
            assert (head.state, head.verdict, head.result_id) == (State.RUN, 1, head.pass_id)
            waiting = [
                part.id
                for part, link_id, _ in started
                if link_id == head.link_id and part in earned and not part.acknowledged
            ]
            assert head.pass_id in waiting
    talk.station.stop(talk.now)
    settled += talk.station.settled()
    assert len(set(settled)) == len(settled)
    assert {part for part in settled if part.passed} <= earned <= {part for part, *_ in started} <= set(settled)
    assert shown > 50
