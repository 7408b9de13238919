"""Random changes to a whole batch at once, on the device that trains, so that no CPU has to keep up with a GPU.

Pixels are (n, side, side, 3), from 0 to 255.
"""

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample
from torchvision.transforms import v2

_SMALLEST_AREA = 0.6
_LONGEST_RATIO = 4 / 3
_JITTER = 0.4


def crop_and_flip(pixels: Tensor, size: int) -> Tensor:
    """A random window of each photo, resampled to `size` and mirrored half of the time."""
    area, ratio, across, down, side = torch.rand(5, len(pixels), device=pixels.device)
    area, ratio = 1 - (1 - _SMALLEST_AREA) * area, _LONGEST_RATIO ** (2 * ratio - 1)
    width, height = (area * ratio).sqrt().clamp(max=1), (area / ratio).sqrt().clamp(max=1)
    x, y, zero = (2 * across - 1) * (1 - width), (2 * down - 1) * (1 - height), torch.zeros_like(area)
    windows = torch.stack([torch.where(side < 0.5, -width, width), zero, x, zero, height, y], dim=1).view(-1, 2, 3)
    grid = affine_grid(windows, [len(pixels), 3, size, size], align_corners=False)
    planes = grid_sample(pixels.permute(0, 3, 1, 2).float(), grid, padding_mode="border", align_corners=False)
    return planes.permute(0, 2, 3, 1).contiguous()


def jitter(pixels: Tensor) -> Tensor:
    """Another brightness, contrast and saturation for each photo."""
    factors = torch.empty(3, len(pixels), 1, 1, 1, device=pixels.device).uniform_(1 - _JITTER, 1 + _JITTER)
    brightness, contrast, saturation = factors
    pixels = (pixels * brightness).clamp(0, 255)
    pixels = torch.lerp(pixels.mean(dim=(1, 2, 3), keepdim=True), pixels, contrast).clamp(0, 255)
    return torch.lerp(pixels.mean(dim=3, keepdim=True), pixels, saturation).clamp(0, 255)


def mix(pixels: Tensor, labels: Tensor, classes: int) -> tuple[Tensor, Tensor]:
    """Mixup or CutMix. The (n,) labels become (n, classes) shares."""
    either = v2.RandomChoice([kind(num_classes=classes) for kind in (v2.MixUp, v2.CutMix)])
    planes, shares = either(pixels.permute(0, 3, 1, 2).float(), labels)
    return planes.permute(0, 2, 3, 1), shares
