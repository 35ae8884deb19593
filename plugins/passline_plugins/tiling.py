"""Cuts a picture into overlapping tiles for a network that cannot take it whole."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from passline import Box


class Tile(NamedTuple):
    """The network sees `seen`, which may overhang the picture. Only `kept` is used."""

    seen: Box
    kept: Box


def tiles(width: int, height: int, *, side: int, stride: int, context: int, within: bool = False) -> list[Tile]:
    """The cheapest tiles of one shape, of at most `side`² pixels, in which every kept pixel has all its `context`.

    Tiles start on multiples of `stride`, so the network samples each just as it would the whole picture.
    With `within`, none is wider or taller than `side`.
    """
    columns, rows, overlap, room = (
        math.ceil(width / stride),
        math.ceil(height / stride),
        context // stride,
        side // stride,
    )
    layouts = []
    for across, tile_width in _divisions(columns, overlap):
        tallest = room * (tile_width <= room) if within else room * room // tile_width
        if fit := next((division for division in _divisions(rows, overlap) if division[1] <= tallest), None):
            down, tile_height = fit
            layouts.append((across * tile_width * down * tile_height, tile_width, tile_height))
    _, tile_width, tile_height = min(layouts)
    return tiles_of_size(width, height, (tile_width * stride, tile_height * stride), stride=stride, context=context)


def tiles_of_size(width: int, height: int, size: tuple[int, int], *, stride: int, context: int) -> list[Tile]:
    """The fewest tiles of just this width and height."""
    return [
        Tile(Box(x, y, *size), Box(left, top, right - left, bottom - top))
        for (y, top, bottom), (x, left, right) in itertools.product(
            _spans(height, size[1], stride, context), _spans(width, size[0], stride, context)
        )
    ]


def _divisions(length: int, overlap: int) -> Iterator[tuple[int, int]]:
    """Each useful number of tiles along one side, with the size that they need."""
    yield 1, length
    inner, count = length - 2 * overlap, 2
    while count <= inner:
        advance = math.ceil(inner / count)
        yield count, advance + 2 * overlap
        count = math.ceil(inner / (advance - 1)) if advance > 1 else inner + 1


def _spans(length: int, size: int, stride: int, context: int) -> list[tuple[int, int, int]]:
    """Along one side: where each tile starts, and from where to where it is kept."""
    last = math.ceil(length / stride) * stride - size
    starts = [*range(0, last, size - 2 * context), last] if last > 0 else [0]
    cuts = [0, *(start + context for start in starts[1:]), length]
    return list(zip(starts, cuts, cuts[1:], strict=False))
