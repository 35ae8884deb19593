"""The OpenCV camera on real streams from loopback. Each picture shows the time at which it was taken."""

import http.server
import math
import threading
import time
from contextlib import contextmanager, suppress

import cv2
import numpy as np
import pytest

from passline import SetupError, testing
from passline_hardware.cameras.cadence import Cadence
from passline_hardware.cameras.opencv import OpenCV
from stations import free_port
from support import needs

PERIOD, BITS, SIDE = 0.04, 24, 16


def stamped():
    bits = (int(1000 * time.monotonic()) >> np.arange(BITS)) & 1
    return np.kron(255 * np.array([bits] * 4), np.ones((SIDE, SIDE))).astype(np.uint8)


def age(frame, since):
    """Milliseconds from `since` to the frame's exposure."""
    stamp = int((frame.pixels[SIDE, SIDE // 2 :: SIDE, 0] > 128) @ (1 << np.arange(BITS)))
    return (stamp - int(1000 * since) + 2 ** (BITS - 1)) % 2**BITS - 2 ** (BITS - 1)


def delays(camera, pauses, before=lambda: None):
    found = []
    with camera.open():
        for pause in pauses:
            before()
            time.sleep(pause)
            armed = time.monotonic()
            camera.arm()
            found.append(age(camera.grab(), armed))
    return found


class Mjpeg(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        waiting, jpeg = b"", None
        with suppress(OSError):
            while self.server.plugged:
                jpeg = jpeg if self.server.frozen else cv2.imencode(".jpg", stamped())[1].tobytes()
                waiting += b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (
                    len(jpeg),
                    jpeg,
                )
                if time.monotonic() > self.server.jammed_until:
                    self.wfile.write(waiting)
                    waiting = b""
                time.sleep(PERIOD)

    def log_message(self, *_):
        pass


@pytest.fixture
def mjpeg():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Mjpeg) as server:
        server.plugged, server.frozen, server.jammed_until = True, False, 0
        server.camera = OpenCV(source=f"http://me:secret@127.0.0.1:{server.server_port}/", latency="80 ms")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.plugged = False
        server.shutdown()


def test_no_frame_is_from_before_the_trigger_however_long_the_pause(mjpeg):
    assert all(0 <= delay < 700 for delay in delays(mjpeg.camera, [0, 0.013, 1, 0.3]))


def test_frames_that_a_network_held_up_are_not_taken(mjpeg):
    def jam():
        mjpeg.jammed_until = time.monotonic() + 0.6

    assert all(delay >= 0 for delay in delays(mjpeg.camera, [0.4, 0.55], jam))


@pytest.mark.parametrize(("trouble", "cause"), [({"frozen": True}, "frozen"), ({"plugged": False}, "unplugged")])
def test_a_dead_camera_is_named_without_its_password(mjpeg, trouble, cause):
    with pytest.raises(ConnectionError, match=cause) as caught:
        delays(mjpeg.camera, [0.3], lambda: vars(mjpeg).update(trouble))
    assert "secret" not in str(caught.value)


def test_another_size_than_asked_for_is_refused(mjpeg):
    with pytest.raises(ConnectionError, match="384 x 64 px"):
        testing.check_camera(mjpeg.camera.model_copy(update={"width": 640}))


@contextmanager
def rtsp_server():
    try:
        import gi

        gi.require_versions({"Gst": "1.0", "GstRtspServer": "1.0"})
        from gi.repository import GLib, Gst, GstRtspServer
    except (ImportError, ValueError):
        needs(False, "install the gige extra, and Debian's gir1.2-gst-rtsp-server-1.0 and gstreamer1.0-plugins-good")

    def send(source, _):
        time.sleep(PERIOD)
        source.emit("push-buffer", Gst.Buffer.new_wrapped(stamped().tobytes() + bytes([128]) * (BITS * 2 * SIDE**2)))

    Gst.init(None)
    server, factory, loop = (
        GstRtspServer.RTSPServer(address="127.0.0.1", service="0"),
        GstRtspServer.RTSPMediaFactory(),
        GLib.MainLoop(),
    )
    caps = f"video/x-raw,format=I420,width={BITS * SIDE},height={4 * SIDE},framerate=25/1"
    factory.set_launch(
        f"appsrc name=in is-live=1 do-timestamp=1 format=time caps={caps} ! jpegenc ! rtpjpegpay name=pay0"
    )
    factory.connect(
        "media-configure", lambda _, media: media.get_element().get_by_name("in").connect("need-data", send)
    )
    server.get_mount_points().add_factory("/top", factory)
    server.attach(None)
    threading.Thread(target=loop.run, daemon=True).start()
    try:
        yield f"rtsp://127.0.0.1:{server.get_bound_port()}/top"
    finally:
        loop.quit()


def test_rtsp_frames_are_new():
    with rtsp_server() as url:
        assert all(0 <= delay < 900 for delay in delays(OpenCV(source=url, latency="150 ms"), [0, 0.013, 1]))


def test_a_delay_that_builds_up_is_seen_in_the_time_stamps():
    cadence = Cadence(stamped=True)
    *_, last = (cadence.on_time(100 + 0.05 * number, 0.04 * number, 0) for number in range(101))
    assert 103.9 < last < 104


@pytest.mark.parametrize(("work", "taken"), [(0.01, True), (0.05, False)])
def test_a_reader_that_never_waits_is_behind(work, taken):
    cadence = Cadence(stamped=False)
    *_, last = (cadence.on_time(0.05 * number, 0, work * number) for number in range(20))
    assert math.isfinite(last) == taken


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("/dev/no-such-video", "Is it plugged in"),
        (f"rtsp://127.0.0.1:{free_port()}/top", "cannot open"),
        ("videotestsrc ! appsink", "without GStreamer"),
        ("clip.mp4", "use the `video` device"),
    ],
)
def test_a_source_that_does_not_open_is_explained(source, cause):
    with pytest.raises((ConnectionError, SetupError), match=cause):
        testing.check_camera(OpenCV(source=source, latency="1 s"))
