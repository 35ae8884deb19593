"""A camera that replays a video file."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
from pydantic import Field

from passline import MAX_PIXELS, Camera, Frame, LostFrame, SetupError

VIDEO_SUFFIXES = frozenset(
    {".avi", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv"}
)


class Video(Camera):
    """A video file. Each frame is a part, named like `clip.mp4#12`."""

    path: Path
    loop: bool = Field(default=False, description="Start again after the last frame.")

    @contextmanager
    def open(self) -> Iterator[None]:
        if not self.path.is_file():
            raise SetupError(f"there is no file {self.path}")
        self._video = cv2.VideoCapture(str(self.path.resolve()), cv2.CAP_FFMPEG)
        try:
            if not self._video.isOpened():
                raise SetupError(f"{self.path} is damaged, or not a video")
            if self._video.get(cv2.CAP_PROP_FRAME_WIDTH) * self._video.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_PIXELS:
                raise SetupError(f"{self.path} is too large: the limit is {MAX_PIXELS // 10**6} megapixels a frame")
            self._promised = max(0, round(self._video.get(cv2.CAP_PROP_FRAME_COUNT)))
            self._frames = self._play()
            yield
        finally:
            self._video.release()

    def grab(self) -> Frame | None:
        frame = next(self._frames, None)
        if isinstance(frame, LostFrame):
            raise frame
        return frame

    def frame_count(self) -> int | None:
        return None if self.loop else self._promised or None

    def skip(self, frames: int) -> None:
        if not self.loop:
            self._frames = itertools.islice(self._frames, frames, None)

    def _play(self) -> Iterator[Frame | LostFrame]:
        while True:
            count = 0
            while (pixels := self._video.read()[1]) is not None:
                count += 1
                yield Frame(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), f"{self.path.name}#{count}")
            if count < max(1, self._promised - 1):  # some containers round their length up by a frame
                reason = f"the video is truncated or damaged: it ends after {count} of {self._promised} frames"
                yield LostFrame(reason, f"{self.path.name}#{count + 1}")
            if not self.loop:
                return
            self._video.set(cv2.CAP_PROP_POS_FRAMES, 0)
