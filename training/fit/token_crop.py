"""Training a transformer on a part of each photo's tokens.

It is the random crop that cached activations still allow, and a step on a quarter of them is four times as fast.
"""

import torch
from torch import Tensor

from newkind.training.backbones import Transformer
from newkind.training.settings import TrainingSettings

_MARGIN = 0.2
"""How near to the photo's edge a window's centre may lie."""
_RAGGED = 0.16


def window(photos: int, grid: tuple[int, int], share: float) -> Tensor:
    """(photos, kept) patch indices: a square with a ragged edge, in another place for each photo."""
    places = torch.cartesian_prod(*(torch.linspace(0, 1, side) for side in grid))
    centres = torch.empty(photos, 1, 2).uniform_(_MARGIN, 1 - _MARGIN)
    distances = (places - centres).abs().amax(dim=-1) + _RAGGED * torch.rand(photos, len(places))
    return _lowest(distances, share)


def scatter(photos: int, grid: tuple[int, int], share: float) -> Tensor:
    """(photos, kept) patch indices from all over each photo, so that the whole of a thing stays in view."""
    return _lowest(torch.rand(photos, grid[0] * grid[1]), share)


def _lowest(scores: Tensor, share: float) -> Tensor:
    return scores.argsort(dim=1)[:, : max(2, round(share * scores.shape[1]))]


def crop_patches(patches: Tensor, grid: tuple[int, int], settings: TrainingSettings) -> Tensor:
    """Of (n, h·w, p) patches, those that a step uses."""
    kept = (scatter if settings.scatter else window)(len(patches), grid, settings.patch_share)
    return patches.take_along_dim(kept.to(patches.device)[..., None], dim=1)


def crop_tokens(backbone: Transformer, tokens: Tensor, settings: TrainingSettings) -> Tensor:
    """Of (n, 1 + h·w, p) tokens, the class token and the patches that a step uses."""
    return torch.cat([tokens[:, :1], crop_patches(tokens[:, 1:], backbone.patcher.grid_size, settings)], dim=1)


def finish(backbone: Transformer, tokens: Tensor, blocks: int) -> tuple[Tensor, Tensor]:
    """The class token (n, p) and the patches (n, kept, p) after the last blocks, which take any number of tokens."""
    for block in backbone.blocks[-blocks:]:
        tokens = block(tokens)
    tokens = backbone.norm(tokens)
    return tokens[:, 0], tokens[:, 1:]
