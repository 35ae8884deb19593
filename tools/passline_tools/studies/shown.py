"""What every study gives."""

from collections.abc import Sequence
from typing import NamedTuple

from passline import Recipe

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
    """Just what was studied, so that a signature under the report means something."""
    return {
        "Recipe": str(recipe.path),
        "Changed": "\n".join(changes),
        "Rules": "\n".join(rule.text for rule in recipe.require),
        "Recipe SHA-256": recipe.sha256,
        "Model SHA-256": "\n".join(model.info.sha256[model.GRAPH] for model in recipe.models),
    }
