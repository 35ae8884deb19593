"""Chooses the cameras that replay what `--images` names."""

from collections.abc import Sequence
from pathlib import Path

from passline import Camera, SetupError

from .files import File, Folder, FolderView
from .video import VIDEO_SUFFIXES, Video


def cameras_replaying(path: Path, views: Sequence[str]) -> dict[str, Camera]:
    """A camera for each of a recipe's views, from a picture, a folder or a video."""
    if not path.exists():
        raise SetupError(f"there is no file or folder {path}")
    if len(views) == 1:
        kind = Folder if path.is_dir() else Video if path.suffix.lower() in VIDEO_SUFFIXES else File
        return {views[0]: kind(path=path)}
    if "" in views:
        raise SetupError("this recipe uses several cameras, so name one in every `capture`")
    if not path.is_dir():
        names = " and ".join(f"<part>_{view}.<ext>" for view in views)
        raise SetupError(f"this recipe uses several cameras, so it needs a folder with {names}")
    return {view: FolderView(path=path, view=view, views=tuple(views)) for view in views}
