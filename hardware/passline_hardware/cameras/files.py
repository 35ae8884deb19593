"""Cameras that replay picture files."""

import itertools
import os
import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import Field

from passline import Camera, Frame, LostFrame, SetupError, read_frame

_READABLE = {".bmp", ".gif", ".jfif", ".jpe", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
# A picture in another format is still a part: if it cannot be read it is ERROR, and does not go unmentioned.
PICTURE_SUFFIXES = _READABLE | {".avif", ".dng", ".exr", ".heic", ".heif", ".jp2", ".jxl", ".pbm", ".raw"}
_NUMBER = re.compile(r"0*(\d+)")


def list_pictures(folder: Path) -> list[Path]:
    """The pictures directly in a folder, in natural name order: 2 comes before 10."""
    try:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in entries if _is_picture(entry.name) and not entry.is_dir()]
    except OSError as error:
        raise SetupError(f"cannot open the folder {folder}: {error.strerror}") from None
    if not names:
        raise SetupError(f"there are no pictures in {folder}. Folders inside it are not searched")
    return [folder / name for name in sorted(names, key=_natural)]


def _is_picture(name: str) -> bool:
    return name[0] != "." and name[name.rfind(".") :].lower() in PICTURE_SUFFIXES


def _natural(name: str) -> str:
    """Longer numbers come later. As one text, keys sort several times as fast as lists of texts and numbers."""
    stem = _NUMBER.sub(lambda number: f"\0{len(number[1]):03}{number[1]}", name.rpartition(".")[0].casefold())
    return f"{stem}\0\0{name}"


class Replay(Camera):
    """Gives one stored picture for each trigger."""

    path: Path
    loop: bool = Field(default=False, description="Start again after the last picture.")

    @abstractmethod
    def pictures(self) -> Sequence[Path | LostFrame]:
        """The file for each trigger, or why there is none."""

    @contextmanager
    def open(self) -> Iterator[None]:
        pictures = self._pictures = self.pictures()
        self._length, self._bits = len(pictures), 0
        self._queue: Iterator[Path | LostFrame] = itertools.cycle(pictures) if self.loop else iter(pictures)
        yield

    def grab(self) -> Frame | None:
        picture = next(self._queue, None)
        if isinstance(picture, LostFrame):
            raise picture.with_traceback(None)
        return None if picture is None else self._read(picture)

    def frame_count(self) -> int | None:
        return None if self.loop else self._length

    def skip(self, frames: int) -> None:
        self._queue = itertools.islice(self._queue, frames % self._length if self.loop else frames, None)
        for picture in self._pictures[: frames : min(frames, self._length) // 3 + 1]:  # a few tell their depth again
            if isinstance(picture, Path):
                with suppress(LostFrame):
                    self._read(picture)

    def _read(self, file: Path) -> Frame:
        """A camera that has shown 16 bits still has them when its light fails, and must not be brightened as 12."""
        frame = read_frame(file)
        frame.bits = self._bits = max(frame.depth(), self._bits)
        return frame


class File(Replay):
    """One picture file."""

    def pictures(self) -> Sequence[Path]:
        if not self.path.is_file():
            raise SetupError(f"there is no file {self.path}")
        return [self.path]


class Folder(Replay):
    """The pictures in a folder, in natural name order."""

    def pictures(self) -> Sequence[Path]:
        return list_pictures(self.path)

    def recorded(self, view: str, views: Sequence[str]) -> Camera:
        return FolderView(**dict(self), view=view, views=tuple(views))


class FolderView(Replay):
    """One `view` of a folder that holds `<part>_<view>.<ext>` for each of several `views`."""

    view: str
    views: tuple[str, ...]

    def pictures(self) -> Sequence[Path | LostFrame]:
        pattern = re.compile(rf"(.+?)_({'|'.join(map(re.escape, self.views))})", re.IGNORECASE)
        parts: dict[str, list[Path]] = {}
        for file in list_pictures(self.path):
            match = pattern.fullmatch(file.stem)
            own = parts.setdefault(match[1] if match else file.stem, [])
            if match and match[2].lower() == self.view.lower():
                own.append(file)
        return [files[0] if len(files) == 1 else self._lost(part, len(files)) for part, files in parts.items()]

    def _lost(self, part: str, found: int) -> LostFrame:
        name = f"{part}_{self.view}.*"
        return LostFrame(f"{found} files are called {name}" if found else f"there is no file {name}", name)
