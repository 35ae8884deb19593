"""The table that `inspect run --profile` ends with."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from passline import Action, ForEach, Inspection, Recipe, Spent

WHOLE, REST, OUTPUT = "trigger to verdict", "(waiting, engine)", "(output, afterwards)"


class StageTimes:
    """Sums up the profiles of one recipe's parts."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._seen = recipe, 0
        self._outermost = ["(camera)", *(action.stage for action in recipe.actions), "(rules)"]
        self._forget()

    def _forget(self) -> None:
        self._ms: defaultdict[str, float] = defaultdict(float)
        self._longest: defaultdict[str, float] = defaultdict(float)
        self._calls: Counter[str] = Counter()

    def add(self, inspection: Inspection, output_ms: float) -> None:
        self._seen += 1
        if self._seen == 2:  # the first part also pays for loading libraries
            self._forget()
        profile = inspection.profile or {}
        rest = inspection.ms - sum(profile[stage].ms for stage in self._outermost if stage in profile)
        own = {REST: Spent(rest), WHOLE: Spent(inspection.ms), OUTPUT: Spent(output_ms)}
        for stage, (ms, calls) in {**profile, **own}.items():
            self._ms[stage] += ms
            self._calls[stage] += calls
            self._longest[stage] = max(self._longest[stage], ms)

    def lines(self) -> Iterator[str]:
        if not (parts := self._calls[WHOLE]):
            return
        rows = {"(camera)": "(camera, decoding)", **_titles(self._recipe.actions)}
        rows |= {stage: stage for stage in ("(rules)", REST, WHOLE, OUTPUT)}
        width = max(map(len, rows.values()))
        yield f"\nTime for a part of {self._recipe.name}, over {parts}" + " after the first" * (self._seen > 1)
        yield f"{'stage':{width}} {'calls':>8} {'mean ms':>10} {'share':>7} {'longest ms':>11}"
        for stage, title in rows.items():
            ms, calls = self._ms[stage], self._calls[stage] / parts
            share = "" if stage == OUTPUT else f"{100 * ms / (self._ms[WHOLE] or 1):.0f} %"
            yield f"{title:{width}} {round(calls, 1):8g} {ms / parts:10.3f} {share:>7} {self._longest[stage]:11.3f}"


def _titles(actions: Sequence[Action], indent: str = "") -> Mapping[str, str]:
    titles: dict[str, str] = {}
    for action in actions:
        titles[action.stage] = indent + action.stage
        if isinstance(action, ForEach):
            titles |= _titles(action.body, f"{indent}  ")
        elif action.name.rpartition(".")[2] != action.stage.rpartition(".")[2].partition("#")[0]:
            titles[action.stage] += f" = {action.name}"
    return titles
