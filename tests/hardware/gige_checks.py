"""Run by test_gige.py, and only where there is no network but loopback."""

import socket
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pytest

from passline import Fault, LostFrame, SetupError, State, testing
from passline_hardware.cameras.gige import BUFFERS, Gige
from stations import Running, free_port, lay_out, polling
from support import inspect, recipe_text, write


@pytest.fixture(autouse=True)
def only_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"]


@contextmanager
def fake_camera(*options):
    command = ["arv-fake-gv-camera-0.8", "-i", "127.0.0.1", "-s", "GV01", *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            time.sleep(0.5)
            yield
        finally:
            process.kill()


def camera(**settings):
    return Gige(**{"serial": "GV01", "features": "Width=128 Height=96", "timeout": "2 s"} | settings)


def take(camera):
    camera.arm()
    return camera.grab()


def test_it_is_chosen_by_serial_and_gives_one_frame_for_each_trigger():
    with fake_camera():
        assert testing.check_camera(camera()).pixels.shape == (96, 128)
        with (top := camera()).open():
            first = take(top)
            time.sleep(0.3)
            second = take(top)
        assert (int(second.pixels[0, 9]) - int(first.pixels[0, 9])) % 255 == 1  # its ramp moves by one a frame
        with pytest.raises(ConnectionError, match=r"serial number GV02\. Found: GV01"):
            testing.check_camera(camera(serial="GV02"))
        with pytest.raises(SetupError, match="has the serial number GV01"):
            testing.check_camera(camera(serial="GV02", address="127.0.0.1"))


def test_a_frame_that_was_never_fetched_is_not_the_next_parts():
    with fake_camera(), (top := camera()).open():
        first = take(top)
        top.arm()
        time.sleep(0.3)
        assert (int(take(top).pixels[0, 9]) - int(first.pixels[0, 9])) % 255 == 2


def test_exposure_and_gain_reach_the_camera():
    with fake_camera():
        dim, longer, amplified = (
            int(testing.check_camera(camera(exposure=exposure, gain=gain)).pixels.max())
            for exposure, gain in [("1 ms", 0), ("3 ms", 0), ("1 ms", 3)]
        )
        assert min(longer, amplified) > 2 * dim
        with pytest.raises(SetupError, match="gain of 0 to 10"):
            testing.check_camera(camera(gain=99))


@pytest.mark.parametrize(("order", "red"), [("RG", (0, 0)), ("GR", (0, 1)), ("GB", (1, 0)), ("BG", (1, 1))])
def test_bayer_colours_are_where_the_standard_puts_them(order, red):
    """The fake's own RGB8 is no reference, since it has red and blue the other way round from its mosaics."""
    with fake_camera(), (top := camera(pixel_format=f"Bayer{order}8", features="Width=256 Height=64")).open():
        pixels = take(top).pixels.astype(int)
        top.arm()
        mosaic = np.frombuffer(top._stream.timeout_pop_buffer(2_000_000).get_data(), np.uint8).reshape(64, 256)
    for channel, (y, x) in (0, red), (2, (1 - red[0], 1 - red[1])):
        assert np.abs(pixels[y::2, x::2, channel] - mosaic[y::2, x::2]).mean() < 5
    assert np.abs(pixels[..., 0] - pixels[..., 2]).mean() > 100


def test_features_may_not_let_the_camera_run_freely():
    with fake_camera(), pytest.raises(SetupError, match="does not wait for a trigger from Software"):
        testing.check_camera(camera(features="TriggerMode=Off"))


def test_a_frame_outlasts_its_buffer():
    with fake_camera(), (top := camera(pixel_format="RGB8")).open():
        kept = (first := take(top)).pixels.copy()
        assert not any(np.array_equal(take(top).pixels, kept) for _ in range(2 * BUFFERS))
        assert (first.pixels.shape, np.array_equal(first.pixels, kept)) == ((96, 128, 3), True)


def test_sixteen_bits_are_stated():
    with fake_camera():
        frame = testing.check_camera(camera(pixel_format="Mono16"))
        assert (frame.pixels.dtype, frame.bits) == (np.uint16, 16)


def test_an_incomplete_frame_is_lost_and_later_ones_are_not():
    outcomes = ""
    with fake_camera("-r", "50"), (top := camera(timeout="300 ms")).open():
        for _ in range(30):
            try:
                rows = take(top).pixels.astype(int)
                assert np.isin(np.diff(rows, axis=0), (1, -254)).all()
                outcomes += "+"
            except LostFrame as lost:
                outcomes += "i" if "incomplete" in str(lost) else "-"
    assert "i+" in outcomes


def test_a_hardware_trigger_takes_no_frame_without_a_pulse():
    with fake_camera(), pytest.raises(LostFrame, match="Is the pulse wired to Line0"):
        testing.check_camera(camera(trigger="hardware", line="Line0", timeout="300 ms"))


def test_a_hardware_trigger_takes_only_a_pulse_that_follows_the_arming():
    """The fake has no input line, so its software trigger stands in for the pulse. It takes no time to expose."""
    with fake_camera(), (top := camera(trigger="hardware", line="Software", exposure="400 ms")).open():
        top.arm()
        top._camera.software_trigger()
        with pytest.raises(LostFrame, match="exposed before the camera was armed"):
            top.grab()
        top.arm()
        time.sleep(0.5)
        top._camera.software_trigger()
        assert top.grab().pixels.shape == (96, 128)


def test_a_station_rides_out_an_unplugged_camera():
    port = free_port()
    top = "top: {gige: {serial: GV01, features: Width=128 Height=96}}"
    lay_out(f"{{modbus_server: {{port: {port}}}}}", camera=top, link="deadline: 5 s")
    write("recipe.yaml", recipe_text("capture"))
    assert "no camera with the serial number GV01" in inspect("doctor", "recipe.yaml").stdout
    with polling(port) as plc:
        with fake_camera():
            station = Running()
            plc.wait(state=State.RUN)
            assert plc.judge(1).verdict == 4
        with station:
            assert plc.judge(2).verdict == 3
            assert plc.wait(state=State.FAULT).fault == Fault.CAMERA
            with fake_camera():
                plc.wait(state=State.RUN)
                assert plc.judge(3).verdict == 4
