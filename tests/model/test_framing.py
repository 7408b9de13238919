import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from newkind.model.imaging.framing import Preprocessing

framing = Preprocessing(size=48)


@pytest.mark.parametrize("size", [(300, 300), (400, 300), (300, 400)])
def test_an_ordinary_photo_gets_the_square_centre_crop(size):
    left, top, right, bottom = framing.window(size)
    assert ((right - left) * size[0], (bottom - top) * size[1]) == pytest.approx((262.5, 262.5))


@pytest.mark.parametrize("upright", [False, True])
def test_both_ends_of_a_long_picture_are_seen(upright):
    strip = np.zeros((100, 300, 3), np.uint8)
    strip[:, :10, 0] = strip[:, -10:, 2] = 255
    pixels = framing.pixels(Image.fromarray(strip.swapaxes(0, 1) if upright else strip))
    assert pixels[..., 0].max() > 200 and pixels[..., 2].max() > 200


@pytest.mark.parametrize("upright", [False, True])
def test_the_outer_sixth_of_a_long_picture_is_magnified_and_a_map_of_it_is_shrunk_back(upright):
    strip = np.zeros((100, 300, 3), np.uint8)
    strip[:, :50] = 255
    photo = Image.fromarray(strip.swapaxes(0, 1) if upright else strip)
    bright = framing.pixels(photo)[..., 0] / np.float32(255)
    assert bright.mean() == pytest.approx(0.28, abs=0.02) and bright[0, 0] == 1
    assert framing.evened(bright, photo.size).mean() == pytest.approx(1 / 6, abs=0.02)
    assert framing.pixels(photo, (0, 0, 1, 1)).mean() / 255 == pytest.approx(1 / 6, abs=0.02)


def test_a_map_of_an_ordinary_photo_is_already_even():
    grid = np.random.default_rng(0).random((4, 4), np.float32)
    assert framing.evened(grid, (1600, 900)) == pytest.approx(grid)


def test_a_box_is_all_that_is_seen():
    photo = Image.new("RGB", (200, 200))
    photo.paste((0, 255, 0), (90, 0, 200, 110))
    assert np.all(framing.pixels(photo, (0.5, 0, 1, 0.5)) == (0, 255, 0))


@given(st.integers(1, 500), st.integers(1, 500))
def test_any_shape_gives_a_centred_window_inside_the_photo(width, height):
    photo = Image.new("RGB", (width, height))
    left, top, right, bottom = framing.window(photo.size)
    assert 0 <= left < right <= 1 and 0 <= top < bottom <= 1
    assert (left + right, top + bottom) == pytest.approx((1, 1))
    assert framing.pixels(photo).shape == (48, 48, 3)
