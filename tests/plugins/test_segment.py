import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passline import Model, percent, testing
from passline_plugins.segment import predict, segment
from passline_plugins.tiling import tiles
from support import BALL_SCREW, colour_model


@given(st.integers(1, 3000), st.integers(1, 3000), st.sampled_from([(1024, 16, 112), (448, 16, 112), (256, 32, 0)]))
def test_tiles_keep_each_pixel_once_and_with_its_context(width, height, shape):
    side, stride, context = shape
    times = np.zeros((height, width), np.uint8)
    for seen, kept in tiles(width, height, side=side, stride=stride, context=context):
        times[kept.slices] += 1
        assert seen.width * seen.height <= side**2
        assert not any(number % stride for number in seen)
        assert seen.x <= max(kept.x - context, 0) and seen.y <= max(kept.y - context, 0)
        assert seen.x + seen.width >= min(kept.x + kept.width + context, width)
        assert seen.y + seen.height >= min(kept.y + kept.height + context, height)
    assert (times == 1).all()


@pytest.mark.parametrize("size", [(1, 1), (37, 203), (301, 77)])
def test_every_pixel_of_any_size_gets_its_class(size):
    truth = np.random.default_rng(0).integers(0, 3, size)
    image = testing.image(np.array([(200, 200, 200), (200, 90, 20), (20, 90, 200)])[truth])
    with Model(path=colour_model()).open() as model:
        mask = segment(image, model=model)
    assert mask.labels == ("rust", "mould")
    assert np.array_equal(mask.pixels, truth)


def test_confidence_moves_the_decision():
    faint = testing.image(np.full((8, 8, 3), (255, 255, 110)))  # a probability of 27 %
    with Model(path=colour_model(), precision="f32").open() as model:
        assert segment(faint, model=model).area.value == 0
        assert segment(faint, model=model, confidence=percent(25)).area.value == 64


@pytest.mark.parametrize("confidence", [0, 100, float("nan")])
def test_a_direct_call_refuses_a_confidence_that_is_no_probability(confidence):
    with Model(path=colour_model()).open() as model, pytest.raises(ValueError, match="between 0 % and 100 %"):
        segment(testing.image(np.zeros((8, 8))), model=model, confidence=percent(confidence))


def test_the_shipped_network_has_no_seams():
    shutil.copytree(BALL_SCREW / "model", "small")
    description = Model(path="small").path / "model.yaml"
    description.write_text(description.read_text().replace("tile: 1024", "tile: 448"))
    pitted = np.load(BALL_SCREW / "model/reference.npz")["pixels"]
    pixels = cv2.copyMakeBorder(pitted, 0, 523, 0, 777, cv2.BORDER_REFLECT)
    with (
        Model(path=BALL_SCREW / "model", precision="f32").open() as whole,
        Model(path="small", precision="f32").open() as tiled,
    ):
        assert tiled.info.tile == 448
        expected = predict(whole, pixels).classes
        assert 0.02 < expected.mean() < 0.5
        assert np.array_equal(predict(tiled, pixels).classes, expected)
