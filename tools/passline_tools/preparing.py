"""Pictures as one step of a recipe will see them, for making that step's reference or model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from passline import Image, InspectionError, SetupError, Station, Verdict, load_start, load_station, read_frame


@contextmanager
def prepared_for(step: str, recipe_path: Path | None, station_path: Path | None) -> Iterator[Callable[[Path], Image]]:
    """A reader of picture files. It raises `InspectionError` for one that the earlier steps refuse."""
    if recipe_path is None:
        yield lambda path: Image.of(read_frame(path))
        return
    station = load_station(station_path) if station_path else Station()
    recipe, name = load_start(recipe_path, step, station.calibrations)
    if len(recipe.views) > 1:
        raise SetupError(f"{recipe_path} takes several pictures of each part, and this command takes only one")

    def read(path: Path) -> Image:
        inspection = engine.inspect(read_frame(path))
        if inspection.verdict is Verdict.ERROR:
            raise InspectionError(inspection.reason)
        image: Image = inspection.results[name]
        return image

    with station.engine_for(recipe) as engine:
        yield read
