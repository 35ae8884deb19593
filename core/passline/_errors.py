"""The two ways to go wrong: before the first part, and on a part."""

import difflib
from collections.abc import Iterable


class SetupError(Exception):
    """A recipe, station, model or call that cannot be used, with every problem that was found."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


class InspectionError(Exception):
    """A part that cannot be judged. It gets the verdict ERROR, with this message as the reason."""


def describe(error: BaseException) -> str:
    """Our own errors are written for people; any other needs its type to make sense."""
    ours = isinstance(error, InspectionError | SetupError) or type(error) is ConnectionError
    return str(error) if ours else f"{type(error).__name__}: {error}"


def closest(word: str, choices: Iterable[str]) -> str | None:
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """The sentence to follow a complaint about an unknown `word`."""
    known = sorted(set(choices))
    if match := closest(word, known):
        return f"Did you mean '{match}'?"
    return f"Choose from: {', '.join(known)}." if known else "There are none."
