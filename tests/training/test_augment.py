import torch
from hypothesis import given
from hypothesis import strategies as st

from newkind.training.data import augment


@given(seed=st.integers(0, 99), size=st.integers(8, 40))
def test_each_photo_gets_its_own_large_window_inside_the_frame_and_some_are_mirrored(seed, size):
    torch.manual_seed(seed)
    ramp = torch.linspace(0, 255, 256)
    frame = torch.stack([ramp.expand(256, 256), ramp[:, None].expand(256, 256), torch.zeros(256, 256)], dim=-1)
    cropped = augment.crop_and_flip(frame.expand(24, -1, -1, -1), size)
    steps = cropped[:, 0, :, 0].diff(), cropped[:, :, 0, 1].diff()
    for step in steps:  # Past the frame's edge, the ramp would go flat.
        torch.testing.assert_close(step, step[:, :1].expand_as(step), atol=0.01, rtol=0)
    areas = steps[0][:, 0] * steps[1][:, 0] * (size / 256) ** 2
    assert 0.59 < areas.abs().min() < areas.abs().max() < 1.01
    assert areas.min() < 0 < areas.max()


def test_jitter_changes_each_photo_in_its_own_way_and_keeps_the_range():
    torch.manual_seed(0)
    photo = torch.randint(256, (1, 8, 8, 3)).float()
    jittered = augment.jitter(photo.expand(16, -1, -1, -1))
    assert len(jittered.unique(dim=0)) == 16
    assert 0 <= jittered.min() < jittered.max() <= 255
    assert torch.corrcoef(torch.cat([photo, jittered]).flatten(1))[0].min() > 0.9


@given(seed=st.integers(0, 20))
def test_a_mixed_label_says_how_much_of_each_photo_is_there(seed):
    torch.manual_seed(seed)
    shades = torch.tensor([0.0, 100, 250])
    pixels, shares = augment.mix(shades.view(3, 1, 1, 1).expand(3, 16, 16, 3), torch.arange(3), 3)
    torch.testing.assert_close(pixels.mean(dim=(1, 2, 3)), shares @ shades)
