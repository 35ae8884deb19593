"""The handshake on a simulated belt and PLC, with a made-up clock, pipeline and network. `make proof` runs more."""

import heapq
import itertools
import os
import random
from collections import Counter, deque
from functools import partial

import pytest

from passline import Conveying, Fault, Outcome, Tracked, Verdict, next_id
from passline_hardware.sim import controllers
from passline_hardware.sim.belt import Layout, SimBelt
from passline_hardware.sim.rungs import Rungs

PARTS = 1_000_000 if os.environ.get("PASSLINE_PROOF") else 12_000
TICK = 0.005


class World:
    """Carries words each way in order, and runs a pipeline that is often slow. Its subclasses add the line."""

    def __init__(self, layout, parts, faults, seed):
        self.chance, self.faults, self.seen = random.Random(seed), faults, Counter()
        self.belt = SimBelt(layout, (self.chance.random() < 0.5 for _ in range(parts)), lead=1)
        self.now, self.beat, self.agenda, self.order = 0, 0, [], itertools.count()
        self.up, self.down, self.ends = deque(), deque(), Counter()
        self.camera_busy, self.loaded, self.station = False, 0, None
        self.start_station()

    def run(self):
        while not self.belt.empty:
            self.now += TICK
            if self.faults and self.chance.random() < TICK / self.fault_every:
                self.seen[fault := self.chance.choice(self.faults)] += 1
                self.ends[fault] = self.now + self.chance.uniform(0, 0.9)
                getattr(self, fault, lambda: None)()
            self.scan_line()
            while self.agenda and self.agenda[0][0] <= self.now:
                heapq.heappop(self.agenda)[2]()
            if not self.during("station_restart") and not self.during("frozen_link"):
                self.step_station()
        return self.seen

    def during(self, fault):
        return self.now < self.ends[fault]

    def sorted_out(self, piece, accepted):
        self.seen["good" if piece.kind else "bad", "accepted" if accepted else "rejected"] += 1

    def later(self, seconds, action):
        heapq.heappush(self.agenda, (self.now + seconds, next(self.order), action))

    def send(self, wire, words):
        if not self.during("outage"):
            wire.append(
                (self.now + (self.chance.uniform(0, 0.12) if self.during("slow_network") else 0), self.now, words)
            )

    def arrived(self, wire):
        while wire and wire[0][0] <= self.now:
            yield wire.popleft()[1:]

    def station_restart(self):
        self.start_station()

    def step_station(self):
        station = self.station
        for asked, words in self.arrived(self.up):
            station.hear(self.now, words, asked)
        if self.loaded != station.wanted and self.chance.random() < 0.05:
            self.loaded = station.wanted
        station.tick(self.now, self.loaded, Fault.STALLED if self.during("stall") else Fault.NONE)
        if not self.camera_busy and (part := station.next_part(self.now, idle_worker=True)):
            self.camera_busy = True
            station.armed(part)
            self.later(
                self.chance.uniform(0, 0.25 if self.during("slow_camera") else 0.005),
                partial(self.expose, station, part),
            )
        self.beat = next_id(self.beat)
        self.send(self.down, station.say(self.now, self.beat))
        deque(station.settled(), 0)

    def expose(self, station, part):
        """An empty belt passes, and so does everything under the wrong recipe."""
        self.camera_busy, piece = False, self.belt.in_view
        passes = not piece or piece.kind or self.loaded != self.recipe_in_force()
        station.captured(self.now, part)
        work = self.chance.uniform(0, 2 if self.during("slow_analysis") else 0.12)
        self.later(work, lambda: station.judge(self.now, part, Outcome(Verdict.PASS if passes else Verdict.FAIL)))

    def recipe_in_force(self):
        return 0


class PlcWorld(World):
    fault_every = 2.5
    FAULTS = (
        *("outage", "slow_network", "torn_blocks", "slow_camera", "slow_analysis", "stall", "frozen_link"),
        *("station_restart", "plc_restart", "plc_halt", "recipe_change", "overload", "jump_to_wrap"),
    )

    def __init__(self, parts, faults, seed, confirm_capture=True):
        super().__init__(Layout(0.05, 0.03, 0.6), parts, faults, seed)
        self.recipe = 0
        self.plc = controllers.TrackingPlc(
            self.belt, self.sorted_out, lambda: Rungs(recipe=self.recipe, confirm_capture=confirm_capture)
        )

    def start_station(self):
        last = self.station.last_link_id if self.station else 0
        self.station = Tracked(deadline=0.4, timeout=0.5, last_link_id=last)

    def scan_line(self):
        self.belt.speed = 3 if self.during("overload") else 1
        self.plc.halted = self.during("plc_halt")
        for _, words in self.arrived(self.down):
            cut = self.chance.randrange(49) if self.during("torn_blocks") else 49
            self.plc.take_vision_block([*words[:cut], *self.plc.registers[100 + cut :]])
        before, counter = self.plc.plc_block, self.plc.rungs.counter
        self.plc.scan(self.now)
        self.seen["wraps"] += self.plc.rungs.counter < counter
        cut = self.chance.randrange(8) if self.during("torn_blocks") else 8
        self.send(self.up, [*self.plc.plc_block[:cut], *before[cut:]])

    def plc_restart(self):
        self.plc.restart()

    plc_halt = plc_restart

    def recipe_change(self):
        self.recipe = self.plc.rungs.recipe = 1 - self.recipe

    def jump_to_wrap(self):
        self.plc.rungs.counter += (32767 - self.plc.rungs.counter) // 16 * 16

    def recipe_in_force(self):
        return self.recipe


class ConveyorWorld(World):
    fault_every = 10
    FAULTS = (
        "outage",
        "slow_network",
        "slow_camera",
        "slow_analysis",
        "stall",
        "frozen_link",
        "station_restart",
        "crowd",
        "sticky",
    )

    def __init__(self, parts, faults, seed):
        super().__init__(Layout(1, 0.1, 0.8), parts, faults, seed)
        self.module = controllers.BeltModule(self.belt, self.sorted_out)
        self.module.registers[controllers.SPEED_REGISTER] = controllers.FULL_SPEED

    def start_station(self):
        self.station = Conveying(deadline=1, gate_after=0.72, gate_open=0.16, blind=0.04)

    def scan_line(self):
        self.belt.spacing = self.chance.uniform(0.16, 1) if self.during("crowd") else 1
        for _, words in self.arrived(self.down):
            self.module.coils[:2], self.module.written = words, self.now
        self.module.sticky = self.now < self.ends["sticky"] + 3 * bool(self.ends["sticky"])
        self.module.scan(self.now)
        self.send(self.up, [self.module.inputs[0], self.module.accepting, True])


@pytest.mark.parametrize(("world", "parts"), [(PlcWorld, PARTS), (ConveyorWorld, PARTS // 10)])
def test_no_fault_lets_a_bad_part_through(world, parts):
    seen = world(parts, world.FAULTS, seed=1).run()
    print(world.__name__, dict(seen))
    assert seen["bad", "accepted"] == 0
    assert seen["good", "accepted"] > seen["good", "rejected"] > 0
    assert all(seen[fault] for fault in world.FAULTS)
    assert seen["wraps"] or world is ConveyorWorld


@pytest.mark.parametrize(("world", "parts"), [(PlcWorld, PARTS // 10), (ConveyorWorld, PARTS // 100)])
def test_without_faults_no_good_part_is_lost(world, parts):
    seen = world(parts, (), seed=2).run()
    assert seen["good", "accepted"] + seen["bad", "rejected"] == parts


def test_without_the_capture_confirmation_bad_parts_do_get_through():
    seen = PlcWorld(12_000, PlcWorld.FAULTS, seed=1, confirm_capture=False).run()
    print(dict(seen))
    assert seen["bad", "accepted"] > 0
