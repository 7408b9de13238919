import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from newkind.model.framing import Preprocessing

framing = Preprocessing(size=48)


@pytest.mark.parametrize("size", [(300, 300), (400, 300), (300, 400)])
def test_an_ordinary_photo_gets_the_square_centre_crop(size):
    left, top, right, bottom = framing.window(Image.new("RGB", size))
    assert ((right - left) * size[0], (bottom - top) * size[1]) == pytest.approx((262.5, 262.5))


@pytest.mark.parametrize("upright", [False, True])
def test_both_ends_of_a_long_picture_are_seen(upright):
    strip = np.zeros((100, 300, 3), np.uint8)
    strip[:, :10, 0] = strip[:, -10:, 2] = 255
    pixels = framing.pixels(Image.fromarray(strip.swapaxes(0, 1) if upright else strip))
    assert pixels[..., 0].max() > 200 and pixels[..., 2].max() > 200


def test_a_box_is_all_that_is_seen():
    photo = Image.new("RGB", (200, 200))
    photo.paste((0, 255, 0), (90, 0, 200, 110))
    assert np.all(framing.pixels(photo, (0.5, 0, 1, 0.5)) == (0, 255, 0))


@given(st.integers(1, 500), st.integers(1, 500))
def test_any_shape_gives_a_centred_window_inside_the_photo(width, height):
    photo = Image.new("RGB", (width, height))
    left, top, right, bottom = framing.window(photo)
    assert 0 <= left < right <= 1 and 0 <= top < bottom <= 1
    assert (left + right, top + bottom) == pytest.approx((1, 1))
    assert framing.pixels(photo).shape == (48, 48, 3)
