"""What every study gives."""

from collections.abc import Sequence
from typing import NamedTuple

from passline import Recipe
from passline_plugins.records.record import Setup

from ..reporting.contents import setup_facts
from ..reporting.document import Block, Cell, Report


class Shown(NamedTuple):
    title: str
    summary: Sequence[Block]
    """For the terminal, and the top of the report."""
    details: Sequence[Block]

    @property
    def report(self) -> Report:
        return Report(self.title, [*self.summary, *self.details])


def recipe_facts(recipe: Recipe, changes: Sequence[str] = ()) -> dict[str, Cell | None]:
    return {
        "Recipe": str(recipe.path),
        "Changed": "\n".join(changes),
        "Rules": "\n".join(rule.text for rule in recipe.require),
        **setup_facts(Setup.of(recipe, "")),
    }
