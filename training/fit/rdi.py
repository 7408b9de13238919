"""The losses of RDI: Zhou, Zou, Li, Li and Xiao, "Delve into Base-Novel Confusion", IJCAI 2024, arXiv:2405.04918.

Cross-entropy lets a base class claim regions that help tell it apart but are not the object, and novel classes later
land in the space that those occupy. RDI keeps the label-relevant (ALR) patches with the class and hands the
label-irrelevant (ALI) ones to a dummy class.

Shapes: b photos, k patches a photo, d values a patch, n base classes. `weights` is (n + 1, d), the dummy class last.
`labels` is (b,) indices, or (b, n) shares for mixed photos.
"""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, pad


def cosines(features: Tensor, weights: Tensor) -> Tensor:
    return normalize(features, dim=-1) @ normalize(weights, dim=-1).mT


def base_loss(features: Tensor, weights: Tensor, labels: Tensor, tau: float) -> Tensor:
    """Cross-entropy of (b, d) features among the base classes alone."""
    return cross_entropy(tau * cosines(features, weights[:-1]), labels)


@torch.no_grad()
def relevant_patches(features: Tensor, patches: Tensor, weights: Tensor, rho: float | None) -> Tensor:
    """The (b, k) ALR mask: patches whose cosine to the predicted class is above `rho`, or above the photo's mean."""
    predicted = cosines(features, weights[:-1]).argmax(dim=1)
    match = cosines(patches, weights[predicted, None]).squeeze(2)
    return match > (match.mean(dim=1, keepdim=True) if rho is None else rho)


def pool(patches: Tensor, mask: Tensor) -> Tensor:
    """The (b, d) mean of the patches under `mask`; zero where it is empty."""
    return (patches * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True).clamp(min=1)


def added_losses(
    alr: Tensor, ali: Tensor, mask: Tensor, weights: Tensor, labels: Tensor, tau: float
) -> tuple[Tensor, Tensor]:
    """CE(f_ALR, y) and CE(f_ALI, dummy) over all n + 1 weights. A photo with no patch on one side adds zero there."""
    own = pad(labels, (0, 1)) if labels.ndim == 2 else labels
    dummy = torch.full((len(ali),), len(weights) - 1, device=ali.device)
    relevant = cross_entropy(tau * cosines(alr, weights), own, reduction="none")
    irrelevant = cross_entropy(tau * cosines(ali, weights), dummy, reduction="none")
    return (relevant * mask.any(dim=1)).mean(), (irrelevant * ~mask.all(dim=1)).mean()
