"""The register table and the table of codes, as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import get_type_hints

from passline import PUBLISHED_AT, VISION_BLOCK, ErrorCode, Fault, PlcBlock, Recipe, VisionHead


def words(block: type) -> Iterator[tuple[str, str]]:
    """Each word's name as the PLC writes it, and what it holds."""
    for name, hint in get_type_hints(block, include_extras=True).items():
        yield name.title().replace("_", ""), hint.__metadata__[0]


def register_table(plc_start: int, vision_start: int, *, recipes: Mapping[int, Recipe]) -> str:
    vision = [(index, name, "INT", holds) for index, (name, holds) in enumerate(words(VisionHead))]
    vision += [
        (index, "Spare", "INT", "Always 0") for index in range(len(vision), PUBLISHED_AT.start - VISION_BLOCK.start)
    ]
    for place, address in enumerate(PUBLISHED_AT):
        names = [f"recipe {n}: {recipe.publish[place]}" for n, recipe in recipes.items() if place < len(recipe.publish)]
        holds = f"Two words, high word first. {'; '.join(names) or 'NaN unless the recipe publishes this many'}"
        vision.append((address - VISION_BLOCK.start, f"Measurement{place + 1}", "REAL", holds))
    vision.append((len(VISION_BLOCK) - 1, "BeatAgain", "INT", "Equals Beat"))
    plc = [(index, name, "INT", holds) for index, (name, holds) in enumerate(words(PlcBlock))]
    rows = [
        (writer, start + index, _conventional(start + index), index, name, kind, holds)
        for writer, start, block in (("PLC", plc_start, plc), ("station", vision_start, vision))
        for index, name, kind, holds in block
    ]
    return _csv(["written by", "wire address", "4xxxx address", "array index", "name", "type", "holds"], rows)


def codes_table(recipes: Mapping[int, Recipe]) -> str:
    rows: list[Sequence[object]] = [
        ("Reason", rule.code, number, f"needs {rule.text}")
        for number, recipe in recipes.items()
        for rule in recipe.require
    ]
    rows += [("Reason", int(code), "", code.meaning) for code in ErrorCode]
    rows += [("Fault", int(fault), "", fault.meaning) for fault in Fault]
    return _csv(["word", "code", "recipe", "meaning"], rows)


def _conventional(address: int) -> int:
    """Counted from one, behind a 4. Past 49999 that takes six digits."""
    return (40001 if address < 9999 else 400001) + address


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """No cell starts with a user's text, so a spreadsheet takes none for a formula."""
    csv.writer(text := io.StringIO()).writerows([header, *rows])
    return text.getvalue()
