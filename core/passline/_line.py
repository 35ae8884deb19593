"""A recipe at work on a station."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack

from typing_extensions import Self

from ._acquisition import Source
from ._bench import Bench
from ._errors import SetupError
from ._inspection import Inspection
from ._orders import Orders
from ._plugins import Listeners, load_plugin
from ._recipe import Recipe
from ._registers import State
from ._resources import Camera
from ._station import Station


class Line:
    """Entering it opens the records, the link, the cameras and the models."""

    def __init__(
        self,
        recipe: Recipe,
        station: Station,
        cameras: Mapping[str, Camera] | None = None,
        *,
        pictures: bool = False,
        lot: str | None = None,
        profile: bool = False,
    ) -> None:
        """`cameras`, one for each of the recipe's views, replace the station's cameras and lights.

        Behind a link, an inspection brings its frames and findings only with `pictures`, or if a plugin listens.
        `lot` goes into the records, in place of the one that the operator last entered.
        With `profile`, each inspection tells what its stages took.
        """
        self.recipes = {0: recipe, **station.recipes}
        sources = {
            number: _stand_ins(each, cameras) if cameras else station.sources_for(each)
            for number, each in self.recipes.items()
        }
        plugins = [plugin for each in self.recipes.values() for plugin in each.plugins]
        self._listeners = Listeners([*plugins, *station.plugins])
        self._recorder = load_plugin("records").Recorder(self, station, lot) if station.records else None
        orders = Orders(station, self.recipes, sources, pictures or bool(self._listeners), profile)
        if station.link:
            from ._remote import Remote  # the link's modules take a twentieth of a start

            self._works: Remote | Bench = Remote(orders, self._recorder)
        else:
            self._works = Bench(orders, self._recorder.add if self._recorder else lambda _: None)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if self._recorder:
                stack.enter_context(self._recorder)
            stack.enter_context(self._works)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def status(self) -> tuple[State, str]:
        """The state that a PLC would see, and why it is not RUN."""
        return self._works.status

    @property
    def part_count(self) -> int | None:
        """How many parts the cameras will show, if they know."""
        return self._works.part_count

    @property
    def in_use(self) -> list[str]:
        """For people: what runs each model."""
        return self._works.in_use

    def run(self, count: int | None = None) -> Iterator[Inspection]:
        """Inspect `count` parts, or all that the cameras have. They come in the order of their triggers."""
        for inspection in self._works.run(count):
            self._listeners.inspection_finished(inspection)
            yield inspection

    def stop(self) -> None:
        """Have `run` take no more parts, and end once it has given those in work. A signal handler may call this."""
        self._works.stop()


def _stand_ins(recipe: Recipe, cameras: Mapping[str, Camera]) -> list[Source]:
    if missing := [view or "the only camera" for view in recipe.views if view not in cameras]:
        raise SetupError(f"{recipe.path} needs other pictures: there are none for {', '.join(missing)}")
    return [Source(view, cameras[view]) for view in recipe.views]
