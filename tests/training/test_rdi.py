import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from newkind.training.fit import rdi

# Two base classes along the axes, and the dummy class opposite the first. Their lengths must not matter.
WEIGHTS = torch.tensor([[2.0, 0], [0, 3], [-1, 0]])
# Cosines to class 0: 1, 0.8, 0 and -0.6, whose mean is 0.3. To class 1: 0, 0.6, 1 and 0.8, whose mean is 0.6.
PATCHES = torch.tensor([[[5.0, 0], [4, 3], [0, 1], [-3, 4]]])
LIKE_CLASS_0, LIKE_CLASS_1 = torch.tensor([[4.0, 3]]), torch.tensor([[3.0, 4]])
TAU = 5


def cross_entropy(own: float, *others: float) -> float:
    return math.log(sum(map(math.exp, (own, *others)))) - own


def test_the_base_loss_scales_cosines_and_leaves_the_dummy_class_out() -> None:
    loss = rdi.base_loss(LIKE_CLASS_0, WEIGHTS, torch.tensor([1]), TAU)
    assert loss.item() == pytest.approx(cross_entropy(3, 4))


@pytest.mark.parametrize(
    ("features", "rho", "expected"),
    [
        (LIKE_CLASS_0, 0.9, [1, 0, 0, 0]),
        (LIKE_CLASS_0, 0, [1, 1, 0, 0]),
        (LIKE_CLASS_0, -0.1, [1, 1, 1, 0]),
        (LIKE_CLASS_0, None, [1, 1, 0, 0]),
        (LIKE_CLASS_1, 0.7, [0, 0, 1, 1]),
        (LIKE_CLASS_0, 1, [0, 0, 0, 0]),
        (LIKE_CLASS_0, -1, [1, 1, 1, 1]),
    ],
)
def test_a_patch_is_relevant_above_rho_for_the_predicted_class(
    features: torch.Tensor, rho: float | None, expected: list[int]
) -> None:
    assert rdi.relevant_patches(features, PATCHES, WEIGHTS, rho).tolist() == [expected]


def test_the_dummy_class_is_never_the_predicted_one() -> None:
    nearest_the_dummy = torch.tensor([[-4.0, 1]])
    assert rdi.relevant_patches(nearest_the_dummy, PATCHES, WEIGHTS, 0.5).tolist() == [[0, 1, 1, 1]]


def test_pooling_takes_the_mean_under_the_mask() -> None:
    mask = torch.tensor([[True, True, False, False]])
    assert rdi.pool(PATCHES, mask).tolist() == [[4.5, 1.5]]
    assert rdi.pool(PATCHES, ~mask).tolist() == [[-1.5, 2.5]]


def test_the_relevant_part_goes_to_the_label_and_the_irrelevant_part_to_the_dummy_class() -> None:
    alr, ali, mask = LIKE_CLASS_0, torch.tensor([[-3.0, 4]]), torch.tensor([[True, False]])
    relevant, irrelevant = rdi.added_losses(alr, ali, mask, WEIGHTS, torch.tensor([1]), TAU)
    assert relevant.item() == pytest.approx(cross_entropy(3, 4, -4))
    assert irrelevant.item() == pytest.approx(cross_entropy(3, -3, 4))


def test_a_mixed_photo_shares_its_relevant_part_between_its_labels() -> None:
    mask, shares = torch.tensor([[True, False]]), torch.tensor([[0.25, 0.75]])
    relevant, _ = rdi.added_losses(LIKE_CLASS_0, LIKE_CLASS_1, mask, WEIGHTS, shares, TAU)
    assert relevant.item() == pytest.approx(0.25 * cross_entropy(4, 3, -4) + 0.75 * cross_entropy(3, 4, -4))


@pytest.mark.parametrize(
    ("full", "expected"), [(True, (cross_entropy(3, 4, -3), 0)), (False, (0, cross_entropy(-3, 3, 4)))]
)
def test_an_empty_side_of_the_mask_adds_no_loss(full: bool, expected: tuple[float, float]) -> None:
    mask = torch.full((1, 4), full)
    sides = rdi.pool(PATCHES, mask), rdi.pool(PATCHES, ~mask)
    losses = rdi.added_losses(*sides, mask, WEIGHTS, torch.tensor([0]), TAU)
    assert [loss.item() for loss in losses] == pytest.approx(expected)


@settings(max_examples=40)
@given(seed=st.integers(0, 999), photos=st.integers(1, 5), rho=st.none() | st.floats(-1, 1))
def test_a_batch_has_the_mean_loss_of_its_photos_and_finite_gradients(
    seed: int, photos: int, rho: float | None
) -> None:
    generator = torch.Generator().manual_seed(seed)
    patches = torch.randn(photos, 4, 3, generator=generator, requires_grad=True)
    weights = torch.randn(4, 3, generator=generator, requires_grad=True)
    labels = torch.randint(3, (photos,), generator=generator)

    def loss(patches: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        mask = rdi.relevant_patches(patches.mean(1), patches, weights, rho)
        sides = rdi.pool(patches, mask), rdi.pool(patches, ~mask)
        return torch.stack(rdi.added_losses(*sides, mask, weights, labels, 16))

    together = loss(patches, labels)
    apart = torch.stack([loss(patches[[index]], labels[[index]]) for index in range(photos)])
    torch.testing.assert_close(together, apart.mean(0), atol=1e-4, rtol=1e-4)
    assert all(gradient.isfinite().all() for gradient in torch.autograd.grad(together.sum(), [patches, weights]))
