"""One part under several lights."""

from collections.abc import Iterator, Mapping

from ._errors import InspectionError
from ._rasters import Image


class Views(Mapping[str, Image]):
    """A picture for each light, all from one camera and of one size."""

    def __init__(self, images: Mapping[str, Image]) -> None:
        sizes = {light: f"{image.grid.width} x {image.grid.height}" for light, image in images.items()}
        if len(set(sizes.values())) > 1:
            raise InspectionError(f"the pictures differ in size: {', '.join(map(' is '.join, sizes.items()))}")
        self._images = dict(images)

    def __getitem__(self, light: str) -> Image:
        return self._images[light]

    def __iter__(self) -> Iterator[str]:
        return iter(self._images)

    def __len__(self) -> int:
        return len(self._images)
