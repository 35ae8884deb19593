"""The ADS adapter, against pyads' test server and against our own simulator."""

import struct
from contextlib import suppress

import pyads
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyads.testserver import AdsTestServer, AdvancedHandler, PLCVariable

from passline import State
from passline_hardware.ads import Ads
from passline_hardware.sim import ads
from stations import BAD, GOOD, HandPlc, Running, free_port, in_background, lay_out
from support import inspect


def device(port):
    return f"{{ads: {{net_id: 127.0.0.1.1.1, tcp_port: {port}, timeout: 2 s}}}}"


def test_parts_are_sorted_through_the_test_server_of_pyads():
    handler, port, word = AdvancedHandler(), free_port(), pyads.constants.ADST_INT16
    plc_block = PLCVariable("Passline.PlcBlock", bytes(16), word, "ARRAY [0..7] OF INT")
    vision_block = PLCVariable("Passline.VisionBlock", bytes(98), word, "ARRAY [0..48] OF INT")
    for variable in plc_block, vision_block, PLCVariable("version", b"\1", word, "BYTE", 0xF008, 0):
        handler.add_variable(variable)

    def exchange(block):
        plc_block.value = struct.pack("<8h", *block)
        return struct.unpack("<49h", vision_block.value)

    lay_out(device(port), GOOD, BAD, link="deadline: 5 s, timeout: 5 s")
    with AdsTestServer(handler, "127.0.0.1", port, logging=False), Running() as station, HandPlc(exchange) as plc:
        plc.wait(state=State.RUN)
        assert (plc.judge(1).pass_id, plc.judge(2)[7:11]) == (1, (2, 0, 2, 12))
        assert station.stop() == 0
        assert (plc.vision.magic, plc.vision.state, plc.vision.result_id) == (22017, 0, 0)


@pytest.fixture
def runtime():
    memory = [0] * 57
    blocks = {
        "Passline.PlcBlock": ads.Variable(memory, 0, 8, "H"),
        "Passline.VisionBlock": ads.Variable(memory, 8, 49, "H"),
    }
    runtime = ads.AdsRuntime(blocks | {"Main.Lamp": ads.Variable([False], 0, 1, "?")})
    runtime.memory = memory
    with in_background(runtime.serve()) as runtime.port:
        yield runtime


def adapter(runtime, **settings):
    return Ads(**{"net_id": ads.NET_ID, "tcp_port": runtime.port} | settings)


def test_words_and_points_arrive_and_no_handle_is_left(runtime):
    runtime.memory[:8] = range(65528, 65536)
    with (plc := adapter(runtime)).open():
        plc.write(range(49))
        plc.set("main.lamp", True)
        assert (plc.read(), plc.get("main.lamp")) == (list(range(65528, 65536)), 1)
    assert (runtime.memory[8:], runtime.handles) == (list(range(49)), {})


@pytest.mark.parametrize(
    ("settings", "trouble", "cause"),
    [
        ({"tcp_port": free_port()}, {}, "cannot connect: Connection refused"),
        ({}, {"has_route": False}, "no route back to this box: add one for NetId 127.0.0.1.1.1"),
        ({"net_id": "127.0.0.1.2.1"}, {}, "does not know the NetId 127.0.0.1.2.1"),
        ({"port": 801}, {}, "nothing runs on AMS port 801"),
        ({}, {"state": ads.STOP}, "the PLC is not running"),
        ({"plc_block": "Main.Typo"}, {}, "no variable Main.Typo"),
        ({"plc_block": "Main.Lamp"}, {}, "Main.Lamp has another size"),
    ],
)
def test_each_way_to_miss_the_plc_is_told_apart(runtime, settings, trouble, cause):
    vars(runtime).update(trouble)
    with pytest.raises(ConnectionError, match=cause), (plc := adapter(runtime, **settings)).open():
        plc.read()


@pytest.mark.parametrize("stale_handles_work", [False, True])
def test_an_online_change_writes_to_no_other_variable(runtime, stale_handles_work):
    decoy = ads.Variable([7] * 49, 0, 49, "H")
    with (plc := adapter(runtime)).open():
        plc.write([1] * 49)
        runtime.online_change(decoy if stale_handles_work else None)
        with pytest.raises(ConnectionError, match="program has changed"):
            plc.write([2] * 49)
    with plc.open():
        plc.write([3] * 49)
    assert (decoy.memory, runtime.memory[8:]) == ([7] * 49, [3] * 49)


def test_a_handle_from_before_an_online_change_is_not_released(runtime):
    with (plc := adapter(runtime)).open():
        plc.read()
        runtime.online_change(another_clients := ads.Variable([7] * 8, 0, 8, "H"))
    assert list(runtime.handles.values()) == [another_clients]


def test_a_missing_symbol_is_named_and_waited_for(runtime):
    def exchange(block):
        runtime.memory[:8] = block
        return runtime.memory[8:]

    hidden = runtime.variables.pop("passline.plcblock")
    lay_out(device(runtime.port), GOOD, link="deadline: 5 s, timeout: 5 s")
    doctor = inspect("doctor", "recipe.yaml")
    assert (doctor.returncode, "no variable Passline.PlcBlock" in doctor.stdout) == (1, True)
    with Running() as station, HandPlc(exchange) as plc:
        station.says("no variable Passline.PlcBlock")
        runtime.variables["passline.plcblock"] = hidden
        plc.wait(state=State.RUN)
        assert (plc.judge(1).pass_id, station.log.count("no variable")) == (1, 1)
        assert station.stop() == 0
        assert "the PLC's Beat advances" in inspect("doctor", "recipe.yaml").stdout
        del runtime.variables["passline.visionblock"]
        assert "no variable Passline.VisionBlock" in inspect("doctor", "recipe.yaml").stdout


@given(st.sampled_from([2, 3, 4, 9, 77]), st.sampled_from([0xF003, 0xF005, 0xF006, 0xF008, 1]), st.binary(max_size=40))
def test_the_simulator_answers_any_packet_in_kind_or_finds_it_short(command, group, rest):
    target, data = bytes([127, 0, 0, 1, 1, 1]), struct.pack("<I", group) + rest
    request = ads.HEADER.pack(target, 851, bytes(6), 30000, command, 4, len(data), 0, 99) + data
    try:
        reply = ads.AdsRuntime({}).answer(request)
    except struct.error:
        assert len(data) < 16
    else:
        assert ads.HEADER.unpack_from(reply) == (bytes(6), 30000, target, 851, command, 5, len(reply) - 32, 0, 99)


@given(st.lists(st.integers(0, 65535), min_size=1, max_size=5), st.integers(5, 7))
def test_the_simulator_writes_a_whole_variable_or_nothing(words, size):
    runtime = ads.AdsRuntime({"Main.Words": ads.Variable(memory := [7] * 5, 1, 3, "H")})

    def ask(command, *fields, rest=b""):
        data = struct.pack(f"<{len(fields)}I", *fields) + rest
        header = ads.HEADER.pack(bytes([127, 0, 0, 1, 1, 1]), 851, bytes(6), 30000, command, 4, len(data), 0, 99)
        return runtime.answer(header + data)[32:]

    handle, sent = ask(9, 0xF003, 0, 4, 10, rest=b"MAIN.words")[8], struct.pack(f"<{len(words)}H", *words)
    with suppress(struct.error):  # the connection is then closed
        ask(3, 0xF005, handle, size, rest=sent)
    assert memory == [7, *(words if size == len(sent) else [7] * 3), 7]
    assert struct.unpack("<2I3H", ask(2, 0xF005, handle, 6)) == (0, 6, *memory[1:4])
