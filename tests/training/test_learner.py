from typing import Any

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import Tensor
from torch.nn.functional import normalize

from newkind.training import backbones
from newkind.training.fit import rdi
from newkind.training.fit.learner import Learner
from newkind.training.fit.token_crop import crop_tokens, finish, scatter, window
from newkind.training.settings import TrainingSettings
from tests.training import made_up

PIXELS = torch.randint(256, (4, 16, 16, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
LABELS = torch.tensor([0, 1, 2, 0])


def learner(backbone: backbones.Backbone | None = None, blocks: int = 2, **values: Any) -> Learner:
    backbone = backbone or made_up.transformer()
    torch.manual_seed(0)
    settings = TrainingSettings.gather(None, None, {"patch_share": 1, "lambda": 1, "beta": 1} | values)
    return Learner(backbone, blocks, torch.randn(3, backbone.dimension), settings, cached=False).train()


def mask_of(one: Learner) -> Tensor:
    embeddings, maps = one.backbone(PIXELS)
    return rdi.relevant_patches(embeddings[:, : maps.shape[-1]], maps.flatten(1, 2), one.weights, None)


def added(one: Learner) -> float:
    return float((one((PIXELS,), LABELS, True) - one((PIXELS,), LABELS, False)).item())


def feature_losses(one: Learner, mask: Tensor) -> list[float]:
    patches = one.backbone(PIXELS)[1].flatten(1, 2)
    sides = rdi.pool(patches, mask), rdi.pool(patches, ~mask)
    return [loss.item() for loss in rdi.added_losses(*sides, mask, one.weights, LABELS, one.settings.tau)]


def test_lambda_and_beta_weigh_the_two_added_losses() -> None:
    one = learner(**{"lambda": 2, "beta": 0.5, "tau": 8})
    relevant, irrelevant = feature_losses(one, mask_of(one))
    assert added(one) == pytest.approx(2 * relevant + 0.5 * irrelevant, rel=1e-4)


@pytest.mark.parametrize("second_stage", [False, True])
@pytest.mark.parametrize("make", [made_up.transformer, made_up.two_towers])
@pytest.mark.parametrize("masks", ["features", "pixels"])
def test_the_dummy_class_learns_only_in_the_second_stage_and_the_front_never(second_stage, make, masks):
    one = learner(make(), masks=masks)
    one((PIXELS,), LABELS, second_stage).backward()
    assert one.weights.grad is not None
    assert bool(one.weights.grad[-1].any()) == second_stage
    learning = {parameter for parameter in one.backbone.parameters() if parameter.grad is not None}
    assert learning == set(one.backbone.back_layers(2).parameters())


def test_with_all_blocks_every_block_of_both_towers_learns():
    one = learner(made_up.two_towers(), blocks=8, patch_share=0.5, scatter=True)
    one((PIXELS,), LABELS, True).backward()
    learning = {parameter for parameter in one.backbone.parameters() if parameter.grad is not None}
    assert learning == set(one.backbone.back_layers(8).parameters())
    assert learning > {*one.backbone.blocks.parameters(), *one.backbone.siglip.blocks.parameters()}


def test_the_loss_of_whole_photos_is_the_same_however_many_blocks_learn():
    few, every = (learner(made_up.two_towers(), blocks)((PIXELS,), LABELS, True) for blocks in (2, 8))
    torch.testing.assert_close(few, every)


def test_pixel_masks_send_each_part_of_the_photo_through_the_network() -> None:
    one = learner(masks="pixels")
    mask = mask_of(one)
    kept = mask.view(4, 4, 4).repeat_interleave(4, 1).repeat_interleave(4, 2)[..., None]
    width, blank = one.backbone.patch_dimension, 255 * torch.tensor(one.backbone.preprocessing.mean)
    alr, ali = (one.backbone(PIXELS * side + blank * ~side)[0][:, :width] for side in (kept, ~kept))
    expected = torch.stack(rdi.added_losses(alr, ali, mask, one.weights, LABELS, one.settings.tau)).sum()
    assert added(one) == pytest.approx(expected.item(), rel=1e-4)


def test_frozen_masks_stay_those_of_the_end_of_the_first_stage() -> None:
    one = learner(mask_source="frozen")
    one.weights.data = one.weights.data.roll(1, 1)
    one.end_first_stage()
    mask = mask_of(one)
    one.weights.data.neg_()
    assert not torch.equal(mask_of(one), mask)
    assert added(one) == pytest.approx(sum(feature_losses(one, mask)), rel=1e-4)


def test_neither_masked_photos_nor_the_frozen_front_change_batch_statistics() -> None:
    def statistics(second_stage: bool | None) -> dict[str, Tensor]:
        torch.manual_seed(0)
        one = learner(backbones.load("resnet12", size=10), masks="pixels")
        if second_stage is not None:
            one((PIXELS[:, :10, :10],), LABELS, second_stage).backward()
        return dict(one.backbone.named_buffers())

    start, plain, masked = statistics(None), statistics(False), statistics(True)
    torch.testing.assert_close(masked, plain)
    assert {name.split(".")[1] for name in start if not torch.equal(start[name], plain[name])} == {"2", "3"}


@given(side=st.integers(4, 16), share=st.floats(0.1, 0.3), seed=st.integers(0, 99))
def test_a_window_is_a_compact_share_of_different_patches(side: int, share: float, seed: int) -> None:
    torch.manual_seed(seed)
    windows = window(8, (side, side), share)
    assert all(len(kept.unique()) == max(2, round(share * side * side)) for kept in windows)
    for line in (windows // side, windows % side):
        assert (line.amax(dim=1) - line.amin(dim=1)).max() < side - 1
    assert len(windows.unique(dim=0)) > 1


@given(side=st.integers(8, 16), share=st.floats(0.4, 0.6), seed=st.integers(0, 99))
def test_a_scatter_is_a_share_of_different_patches_from_every_quarter(side, share, seed):
    torch.manual_seed(seed)
    for kept in scatter(4, (side, side), share):
        assert len(kept.unique()) == round(share * side * side)
        assert len({(2 * (place // side) // side, 2 * (place % side) // side) for place in kept.tolist()}) == 4


def test_a_crop_of_all_patches_gives_the_features_that_are_served() -> None:
    backbone = made_up.transformer()
    assert isinstance(backbone, backbones.Transformer)
    token, patches = finish(backbone, crop_tokens(backbone, backbone.front(PIXELS, 2)[0], made_up.SETTINGS), 2)
    embeddings, maps = backbone(PIXELS)
    torch.testing.assert_close(normalize(token), normalize(embeddings[:, : backbone.patch_dimension]))
    torch.testing.assert_close(patches.mean(dim=1), maps.mean(dim=(1, 2)))
