"""`inspect check`"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from passline import PUBLISHED_AT, Action, ForEach

from .options import Changes, RecipePath, load_both


def check(
    recipe_path: RecipePath,
    station_path: Annotated[Path | None, typer.Option("--station", help="Check this station file as well.")] = None,
    changes: Changes = None,
) -> None:
    """Load a recipe without any hardware, and print its wiring or its errors."""
    recipe, station = load_both(recipe_path, changes, station_path)
    if station_path:
        for each in (recipe, *station.recipes.values()):
            station.sources_for(each)
    print(f"acquire: {', '.join(view or 'the only camera' for view in recipe.views)}")
    print("analyse:", *_wiring(recipe.actions, "  "), sep="\n")
    if recipe.require:
        print("require:", *(f"  {rule.text}  (reason code {rule.code})" for rule in recipe.require), sep="\n")
    if recipe.warn:
        print("warn:", *(f"  {rule.text}" for rule in recipe.warn), sep="\n")
    if recipe.publish:
        words = (
            f"  {name}  (registers {word}, {word + 1})"
            for name, word in zip(recipe.publish, PUBLISHED_AT, strict=False)
        )
        print("publish:", *words, sep="\n")
    print(f"{recipe.path} is OK")


def _wiring(actions: Sequence[Action], indent: str) -> Iterator[str]:
    for action in actions:
        if isinstance(action, ForEach):
            yield f"{indent}for each {action.region.name} in {action.regions.name}:"
            yield from _wiring(action.body, f"{indent}  ")
        else:
            inputs = ", ".join(wire.name for wire in action.inputs if wire)
            yield f"{indent}{action.result.name} = {action.name}({inputs}) -> {action.result.kind}"
