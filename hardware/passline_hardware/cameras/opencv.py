"""A free-running camera through OpenCV: USB, a network stream or a GStreamer pipeline."""

import math
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np
from pydantic import Field, model_validator
from typing_extensions import Self

from passline import Array, Camera, Frame, SetupError, Time, ms

from .cadence import Cadence

USB_LATENCY = ms(100)


class OpenCV(Camera):
    """Reads every frame as it comes, so that none waits in a buffer, and keeps the first that is surely new."""

    source: str = Field(default="0", description="A number or /dev/video0, a URL, or a GStreamer pipeline.")
    latency: Time | None = Field(
        default=None, description="The longest from the start of an exposure to its frame's arrival. For USB, 100 ms."
    )
    width: int | None = Field(default=None, gt=0)
    height: int | None = Field(default=None, gt=0)
    timeout: Time = Field(default=ms(1000), description="How long a new frame may take, beyond the latency.")

    @model_validator(mode="after")
    def _latency_is_known(self) -> Self:
        if not self.latency and not self._is_local:
            raise ValueError("a stream needs `latency`, as in 400 ms, or its frames could show the part before")
        return self

    @property
    def _is_local(self) -> bool:
        return self.source.isdecimal() or self.source.startswith("/dev/")

    @property
    def _is_stamped(self) -> bool:
        return self.source.startswith(("rtsp://", "rtsps://"))

    @property
    def may_lag(self) -> bool:
        """A congested network delivers at a steady pace, and only the camera's own clock shows how late."""
        return "://" in self.source and not self._is_stamped

    @property
    def where(self) -> str:
        return "the camera " + re.sub(r"(?<=://)\S*@|\?\S*|(?<=pw=)\S+", "...", self.source)  # without its password

    @contextmanager
    def open(self) -> Iterator[None]:
        self._news = threading.Condition()
        self._wanted_after, self._failure, self._closing = math.inf, "", False
        self._frame: Array | None = None
        reader = threading.Thread(target=self._read_on, args=[self._connect()], daemon=True)
        reader.start()
        try:
            self.arm()
            self._await_frame(5 * self.timeout.to("s"))
            yield
        finally:
            self._closing = True
            reader.join(self.timeout.to("s"))

    def arm(self) -> None:
        with self._news:
            self._frame, self._wanted_after = None, time.monotonic() + (self.latency or USB_LATENCY).to("s")

    def grab(self) -> Frame:
        pixels = self._await_frame(self.timeout.to("s"))
        return Frame(pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))

    def _await_frame(self, patience: float) -> Array:
        with self._news:
            patience += (self.latency or USB_LATENCY).to("s")
            self._news.wait_for(lambda: self._frame is not None or self._failure, patience)
            pixels, self._frame, self._wanted_after = self._frame, None, math.inf
        if pixels is None:
            cause = self._failure or "its picture is frozen, or comes later and later"
            raise ConnectionError(f"{self.where} gives no new frames: {cause}")
        return pixels

    def _connect(self) -> cv2.VideoCapture:
        if self._is_local:
            video = cv2.VideoCapture(int(self.source) if self.source.isdecimal() else self.source, cv2.CAP_V4L2)
        elif " ! " in self.source:
            if not cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER):
                raise SetupError("this OpenCV was built without GStreamer. Use the system's, as on a Jetson")
            video = cv2.VideoCapture(self.source, cv2.CAP_GSTREAMER)
        elif "://" in self.source:
            waits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 10_000, cv2.CAP_PROP_READ_TIMEOUT_MSEC, 5000]
            video = cv2.VideoCapture(
                self.source, cv2.CAP_FFMPEG, [*waits, cv2.CAP_PROP_N_THREADS, 1]
            )  # threads add lag
        else:
            raise SetupError(
                f"'{self.source}' is not a camera, a URL or a pipeline. For a file, use the `video` device"
            )
        if not video.isOpened():
            raise ConnectionError(f"cannot open {self.where}. Is it plugged in, and is no other program using it?")
        for key, size in (cv2.CAP_PROP_FRAME_WIDTH, self.width), (cv2.CAP_PROP_FRAME_HEIGHT, self.height):
            if size:
                video.set(key, size)
        return video

    def _read_on(self, video: cv2.VideoCapture) -> None:
        cadence, previous = Cadence(stamped=self._is_stamped), None
        try:
            while not self._closing and (pixels := video.read()[1]) is not None:
                if (self.width or pixels.shape[1], self.height or pixels.shape[0]) != pixels.shape[1::-1]:
                    self._failure = f"it gives {pixels.shape[1]} x {pixels.shape[0]} px, and not the size asked for"
                    return
                stamp = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
                arrived = cadence.on_time(time.monotonic(), stamp, time.thread_time())
                with self._news:
                    # Some drivers repeat the last frame once the camera is unplugged. A live sensor never does.
                    if arrived > self._wanted_after and previous is not None and not np.array_equal(pixels, previous):
                        self._frame, self._wanted_after = pixels, math.inf
                        self._news.notify()
                previous = pixels
        finally:
            video.release()
            with self._news:
                self._failure = self._failure or "its stream has ended. Was it unplugged?"
                self._news.notify()
