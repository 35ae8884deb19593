"""A folder of labelled pictures: which files it has, and which belong together."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

from passline import InspectionError, SetupError, folded, read_bytes, read_text
from passline_hardware.cameras.files import PICTURE_SUFFIXES

from .canvas import Classes

MASK_FOLDERS = {"annotations", "ground_truth", "gt", "labels", "mask", "masks", "segmentationclass"}
KIND_FOLDERS = MASK_FOLDERS | {"images", "img", "jpegimages"}
DERIVED_FOLDER = re.compile(r"segmentationobject.*|.*visualization|panoptic.*")
SPLITS = {"train": "train", "training": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
MAX_FILES = 500_000
MAX_JSON_BYTES = 1_000_000_000


def split_named(word: str) -> str:
    """`train`, `val`, `test` or nothing, for a name such as `Valid` or `train2017`."""
    return SPLITS.get(folded(word).rstrip("0123456789"), "")


class Folder:
    """Lists the files once, and collects all that is wrong with them."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise SetupError(f"there is no folder {root}")
        self.root, self.problems, self.files = root, list[str](), list[Path]()
        for parent, folders, names in os.walk(root, followlinks=True):
            folders[:] = sorted(name for name in folders if _worth_entering(Path(parent, name)))
            self.files += [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
            if len(self.files) > MAX_FILES:
                raise SetupError(f"{root} holds more than {MAX_FILES} files, which is the limit")
        self.pictures, self.masks = list[Path](), list[Path]()
        self._by_stem = defaultdict[str, list[Path]](list)
        self._by_twin = defaultdict[tuple[str, ...], list[Path]](list)
        for file in self.ending(*PICTURE_SUFFIXES):
            places = self.places(file)
            # Some tools save beside the picture, so photographs may lie in a folder called `labels`.
            beside = (file.with_suffix(suffix).exists() for suffix in (".json", ".txt", ".xml"))
            if MASK_FOLDERS.intersection(places) and not any(beside):
                self.masks.append(file)
            elif not any(map(DERIVED_FOLDER.fullmatch, places)):
                self.pictures.append(file)
                self._by_stem[folded(file.stem)].append(file)
                self._by_twin[_twin(places, file.stem)].append(file)

    def ending(self, *suffixes: str) -> list[Path]:
        return [file for file in self.files if file.suffix.lower() in suffixes]

    def named(self, *names: str) -> Path | None:
        """The outermost file with one of these names. A set's lists also serve its `val/` when that is read alone."""
        above = sorted(self.root.resolve().parent.iterdir()) if split_named(self.root.resolve().name) else []
        files = [*sorted(self.files, key=lambda file: len(file.parts)), *above]
        return next((file for name in names for file in files if file.name.casefold() == name), None)

    def name_of(self, file: Path) -> str:
        return Path(os.path.relpath(file, self.root)).as_posix()

    def places(self, file: Path) -> list[str]:
        """The folders between the root and a file, in lower case."""
        return folded(self.name_of(file)).split("/")[:-1]

    def split_of(self, file: Path) -> str:
        return next(filter(None, map(split_named, self.places(file))), "")

    @cached_property
    def json_keys(self) -> dict[Path, set[str]]:
        """The top-level keys of each JSON file, which tell its format."""
        keys = {}
        for file in self.ending(".json"):
            with self.reading(file):
                content = read_json(file)
                keys[file] = set(content) if isinstance(content, dict) else set()
        return keys

    def picture_for(self, file: Path, written: str = "", stems: Sequence[str] = ()) -> Path:
        """The picture that a label file names, or else the nearest of that name or of one of `stems`."""
        wanted = PureWindowsPath(written)  # which takes both kinds of slash
        exact = Path(os.path.normpath(file.parent / wanted.as_posix()))
        if exact.suffix.lower() in PICTURE_SUFFIXES and exact.is_file():
            return exact
        places, split = self.places(file), self.split_of(file)
        near = {*places, *map(folded, wanted.parts[:-1]), *re.split(r"[\W_]", folded(file.stem))}

        def closeness(picture: Path) -> tuple[int, bool]:
            return len(near.intersection(self.places(picture))), folded(picture.name) == folded(wanted.name)

        for stem in filter(None, (wanted.stem, *stems)):
            # Where each of many folders has an `image.png`, weighing them all for every label would take hours.
            twins = self._by_twin[_twin(places, stem)] if stem in stems and not wanted.parent.name else []
            found = twins or [one for one in self._by_stem[folded(stem)] if split in ("", self.split_of(one))]
            if found:
                best, *others = sorted(found, key=closeness, reverse=True)
                if others and closeness(others[0]) == closeness(best):
                    raise ValueError(f"it could belong to {best} or to {others[0]}. Rename one of them")
                return best
        raise ValueError(f"its picture {wanted.name or stems[0]} is missing")

    @contextmanager
    def reading(self, file: Path | str) -> Iterator[None]:
        """Note what goes wrong with a file, and go on to the next."""
        try:
            yield
        except SetupError as error:
            self.problems += error.problems
        except UnicodeError:
            self.problems.append(f"{file}: this is not UTF-8 text. Save it as UTF-8")
        except KeyError as error:
            self.problems.append(f"{file}: {error} is missing")
        except (AttributeError, IndexError, OverflowError, RecursionError, TypeError) as error:
            self.problems.append(f"{file}: an entry is not as the format requires ({error})")
        except (InspectionError, OSError, SyntaxError, ValueError) as error:
            self.problems.append(f"{file}: {error}")

    def raise_any(self) -> None:
        if self.problems:
            raise SetupError(*dict.fromkeys(self.problems))

    def class_list(self, *names: str) -> list[str]:
        """The names in the first of these files, one to a line."""
        classes: list[str] = []
        if file := self.named(*names):
            with self.reading(file):
                classes = [name for name in map(str.strip, read_text(file).splitlines()) if name]
                if len(set(map(folded, classes))) < max(len(classes), 1):
                    raise ValueError("list the classes, one different name to a line")
            self.raise_any()
        return classes

    def allowed_labels(self) -> Classes:
        """For formats that name each shape: a list beside the labels catches a name that was mistyped."""
        lists, classes = ("classes.txt", "class_names.txt", "labels.txt"), Classes()
        if file := self.named(*lists):
            with self.reading(file):
                for name in self.class_list(*lists):
                    classes.index(name)
            classes.closed_by = str(file)
        return classes


def _worth_entering(folder: Path) -> bool:
    """Not a hidden one, nor a link back to a folder on the way to it."""
    if folder.name.startswith((".", "__MACOSX")):
        return False
    return not (folder.is_symlink() and any(map(folder.samefile, Path(os.path.normpath(folder.absolute())).parents)))


def _twin(places: Sequence[str], stem: str) -> tuple[str, ...]:
    """The same for `line 2/images/a.png` and `line 2/labels/a.txt`."""
    return *(place for place in places if place not in KIND_FOLDERS), folded(stem)


def read_json(file: Path) -> Any:
    try:
        return json.loads(read_bytes(file, MAX_JSON_BYTES))
    except json.JSONDecodeError as error:
        raise ValueError(f"this is not valid JSON: {error}") from None
