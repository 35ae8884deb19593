"""The real command as a Modbus server, against Debian's mbpoll."""

import os
import re
import shutil
import signal
import socket
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from pymodbus.client import ModbusTcpClient

from passline import MAGIC, State
from passline_hardware.modbus.client import ModbusClient
from stations import BAD, GOOD, SLOW, HandPlc, Running, eventually, free_port, lay_out, polling
from support import inspect, needs, picture


@pytest.fixture
def port():
    needs(shutil.which("mbpoll"), "install Debian's mbpoll")
    return free_port()


def serving(port, *parts, link="mode: publish, deadline: 1 s"):
    lay_out(f"{{modbus_server: {{port: {port}}}}}", *parts, link=link)
    return Running()


@contextmanager
def serial_line():
    needs(shutil.which("socat") and shutil.which("mbpoll"), "install Debian's socat and mbpoll")
    with subprocess.Popen(["socat", "pty,raw,echo=0,link=ttyA", "pty,raw,echo=0,link=ttyB"]) as socat:
        try:
            eventually(lambda: Path("ttyA").exists() and Path("ttyB").exists())
            yield
        finally:
            socat.terminate()


def mbpoll(port, *options, values=()):
    """`port` is a TCP port, or the name of a serial one."""
    wire, peer = (
        (["-m", "rtu", "-b", 115200, "-P", "none"], port) if isinstance(port, str) else (["-p", port], "127.0.0.1")
    )
    command = ["mbpoll", *wire, "-0", "-1", *options, peer, *values]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=10)


def vision_block(port):
    found = re.findall(r"\[(\d+)\]:\s+(\d+)", mbpoll(port, "-r", 100, "-c", 49).stdout)
    return {int(address): int(value) for address, value in found}


def wait_for(port, wanted):
    """The first vision block for which `wanted` is true. Every block on the way must be whole."""

    def find():
        words = vision_block(port)
        assert words.get(100) == words.get(148)
        return words and wanted(words) and words

    return eventually(find)


def floats(words):
    return list(struct.unpack(">2f", struct.pack(">4H", *(words[address] for address in range(116, 120)))))


def test_verdicts_and_measurements_change_together(port):
    with serving(port, GOOD, BAD, picture()):
        passed, failed, error = (wait_for(port, lambda words, v=verdict: words[109] == v) for verdict in (1, 2, 3))
        assert (passed[101], passed[103], passed[108], passed[110]) == (22017, 2, passed[107], 0)
        assert (floats(passed), passed[107] % 3) == ([1, 100], 1)
        assert (failed[108], failed[110], floats(failed), failed[107] % 3) == (0, 12, [2, 500], 2)
        assert (error[108], error[110], str(floats(error))) == (0, 30002, "[nan, nan]")
        assert error[113] == error[107] // 3 * 2


def test_mbpoll_decodes_a_published_float_and_cannot_write_one(port):
    with serving(port, BAD):
        wait_for(port, lambda words: words[109] == 2)
        assert re.search(r"\[118\]:\s+500\b", mbpoll(port, "-r", 118, "-t", "4:float", "-B").stdout)
        assert "Illegal data address" in mbpoll(port, "-r", 108, values=[1, 1]).stderr
        assert "Illegal function" in mbpoll(port, "-r", 108, "-t", 0, values=[1]).stderr
        assert mbpoll(port, "-r", 0, values=[1, 22017]).returncode == 0
        assert wait_for(port, lambda words: True)[108] == 0


def test_a_stalled_step_is_an_error_then_a_fault_then_recovers(port):
    lay_out(f"{{modbus_server: {{port: {port}}}}}", SLOW, GOOD, link="mode: publish, deadline: 500 ms")
    Path("station.yaml").write_text(Path("station.yaml").read_text().replace("200 ms", "3 s"))
    with Running() as station:
        late = wait_for(port, lambda words: words[107] == 1)
        assert (late[108], late[109], late[110]) == (0, 3, 30003)
        assert wait_for(port, lambda words: words[103] == 3)[100] != late[100]
        assert wait_for(port, lambda words: words[103] == 2 and words[108])[113] == 1
        assert (station.rows[0]["verdict"], "deadline" in station.rows[0]["reason"]) == ("ERROR", True)


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGTERM, 0), (signal.SIGINT, 0), (signal.SIGKILL, -9)])
def test_however_the_station_ends_no_pass_is_left_standing(port, stop, status):
    with serving(port, GOOD) as station:
        wait_for(port, lambda words: words[108])
        station.send_signal(stop)
        last = wait_for(port, lambda words: words[103] == 0)
        assert (last[101], last[107], last[108], last[109]) == (22017, 0, 0, 0)
        assert station.wait(20) == status
        eventually(lambda: mbpoll(port, "-r", 100).returncode != 0)


def test_a_port_in_use_is_named(port):
    lay_out(f"{{modbus_server: {{port: {port}}}}}", GOOD)
    with socket.create_server(("127.0.0.1", port)):
        done = inspect("run", "recipe.yaml")
        assert (done.returncode, done.stdout) == (2, "")
        assert f"port {port}: Address already in use" in done.stderr
        assert inspect("run", "recipe.yaml", "--images", "parts").returncode == 0  # which opens no link


def play_plc_with_mbpoll(port):
    def exchange(block):
        mbpoll(port, "-r", 0, values=block)
        return list(vision_block(port).values())

    with HandPlc(exchange) as plc:
        plc.wait(state=State.RUN)
        return plc.judge(32767)[6:11], plc.judge(1)[6:11]


SORTED = (32767, 32767, 32767, 1, 0), (1, 1, 0, 2, 12)
PATIENT = "deadline: 5 s, timeout: 5 s"


def test_mbpoll_as_a_tracking_plc_over_tcp(port):
    with serving(port, GOOD, BAD, link=PATIENT):
        assert play_plc_with_mbpoll(port) == SORTED


def test_mbpoll_as_a_tracking_plc_over_rtu():
    lay_out("{modbus_server: {serial: ./ttyA}}", GOOD, BAD, link=PATIENT)
    with Running() as station:
        station.says("cannot open the serial port: ")
        with serial_line():
            station.says("connected")
            assert play_plc_with_mbpoll("./ttyB") == SORTED
            assert "timed out" in mbpoll("./ttyB", "-a", 2, "-o", 0.2).stderr  # another unit's request


@pytest.mark.parametrize(
    ("address", "words", "cause"), [(1, [5, MAGIC, 0, 0], "wrong address"), (0, [5, 0x0156], "bytes of each word")]
)
def test_a_wrong_magic_is_explained_and_starts_nothing(port, address, words, cause):
    with serving(port, GOOD, link=PATIENT) as station:
        eventually(lambda: mbpoll(port, "-r", address, values=words) and cause in station.log)
        assert wait_for(port, lambda words: True)[103] == 0


def test_short_and_illegal_requests_disturb_no_link(port):
    requests = [
        "0001 0000 0003 01 10 00",
        "0001 0000 0009 01 10 0000 0008 10 0001",
        "0001 0000 0006 01 03 0064 00ff",
        "0001 0000 0006 01 06 006c 0001",
        "0001 0000 0008 01 16 006c 0000 0001",
        "0001 0000 0002 01 63",
        "0001 0000 0006 07 03 0064 0001",
        "474554202f20485454502f312e310d0a0d0a",
    ]
    with serving(port, GOOD, link=PATIENT) as station, polling(port) as plc:
        link_id = plc.wait(state=State.RUN).link_id
        (link,) = station.family("link")
        link.suspend()  # so that it meets them all at once
        idlers = [socket.create_connection(("127.0.0.1", port)) for _ in range(99)]
        link.resume()
        idlers += [socket.create_connection(("127.0.0.1", port)) for _ in range(21)]
        for request, client in zip(requests, reversed(idlers), strict=False):
            client.sendall(bytes.fromhex(request))
        station.says("refused function 6 for 1 at 108, unit 1. Unit 1 has holding registers: write 8 at 0")
        assert wait_for(port, lambda words: True)[108] == 0
        assert (plc.judge(1).pass_id, plc.vision.link_id) == (1, link_id)
        for client in idlers:
            client.close()


def test_a_block_delayed_on_an_older_connection_is_refused(port):
    with serving(port, GOOD, link=PATIENT):
        wait_for(port, lambda words: True)
        with socket.create_connection(("127.0.0.1", port)) as old, ModbusTcpClient("127.0.0.1", port=port) as new:
            new.write_registers(4, [7])
            old.sendall(bytes.fromhex("0001 0000 0006 01 06 0004 0003"))
            assert (old.recv(99), new.read_holding_registers(4).registers) == (b"", [7])


def test_passing_clients_do_not_evict_a_reader_and_a_read_one_off_is_explained(port):
    with serving(port, GOOD) as station:
        wait_for(port, lambda words: True)
        with socket.create_connection(("127.0.0.1", port)) as reader:
            for _ in range(2):
                reader.sendall(bytes.fromhex("0001 0000 0006 01 03 0065 0001"))
                assert reader.recv(99)[-2:] == MAGIC.to_bytes(2, "big")
                for _ in range(40):
                    mbpoll(port, "-r", 101, "-c", 49)
        station.says("function 3 for 49 at 101, unit 1")
        assert station.log.count("refused") == 1


def test_a_late_reply_over_tcp_answers_no_later_request():
    def answer(connection, request, value):
        connection.sendall(request[:4] + bytes.fromhex("0005 01 03 02 00") + bytes([value]))

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        module = ModbusClient(port=server.getsockname()[1], timeout="1 s")
        with module.open(), server.accept()[0] as first:
            with pytest.raises(ConnectionError, match="does not answer"):
                module.get("register 0")
            answer(first, request := first.recv(99), 1)
            with pytest.raises(ConnectionError, match="was lost"):
                module.get("register 0")
        with module.open(), server.accept()[0] as second:
            value = pool.submit(module.get, "register 0")
            answer(second, second.recv(99), 2)
            assert (len(request), value.result()) == (12, 2)  # it was not sent again either


def test_a_late_reply_to_a_write_over_rtu_is_not_taken_for_a_sensor():
    far, near = os.openpty()
    with (module := ModbusClient(serial=os.ttyname(near), timeout="1 s")).open(), ThreadPoolExecutor() as pool:
        covered = pool.submit(module.get, "input 0")
        os.read(far, 99)
        os.write(far, bytes.fromhex("01 05 0000 ff00 8c3a"))
        with pytest.raises(ConnectionError, match="does not answer"):
            covered.result()
    os.close(far)
    os.close(near)
