"""The backbone under a cosine classifier, and its loss on one batch."""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, interpolate, normalize

from newkind.training.backbones import Activations, Backbone, Transformer, TwoTowers
from newkind.training.fit import rdi
from newkind.training.fit.token_crop import crop_patches, crop_tokens, finish
from newkind.training.settings import TrainingSettings


class Learner(nn.Module):
    def __init__(
        self, backbone: Backbone, blocks: int, start: Tensor, settings: TrainingSettings, *, cached: bool
    ) -> None:
        """The classifiers begin at `start`, an embedding a class. Inputs are activations if `cached`, else pixels."""
        super().__init__()
        self.backbone, self.blocks, self.settings, self.cached = backbone, blocks, settings, cached
        width = backbone.patch_dimension
        self.weights = nn.Parameter(normalize(torch.cat([start[:, :width], torch.randn(1, width)])))
        # Each tower has its own classifier. Together they get every training photo right, and would learn little.
        self.siglip_weights = (
            nn.Parameter(normalize(start[:, -backbone.siglip.embed_dim :])) if isinstance(backbone, TwoTowers) else None
        )
        backbone.requires_grad_(False)
        self.frozen: Learner | None = None
        if settings.adds_losses and settings.mask_source == "frozen":
            self.frozen = copy.deepcopy(self).requires_grad_(False)
        backbone.back_layers(blocks).requires_grad_(True)

    def train(self, mode: bool = True) -> "Learner":
        """The front and the frozen copy keep their batch statistics."""
        super().train(False)
        self.backbone.back_layers(self.blocks).train(mode)
        return self

    def compile_back(self) -> None:
        for learner in filter(None, (self, self.frozen)):
            learner._back = torch.compile(learner._back, dynamic=False)  # type: ignore[method-assign]

    def end_first_stage(self) -> None:
        if self.frozen:
            self.frozen.backbone.load_state_dict(self.backbone.state_dict())
            self.frozen.weights.copy_(self.weights.detach())

    def forward(self, inputs: Activations, labels: Tensor, second_stage: bool) -> Tensor:
        """L = L_base + λ·CE(f_ALR, y) + β·CE(f_ALI, dummy), the last two in the second stage only."""
        settings, exact = self.settings, torch.autocast(labels.device.type, enabled=False)
        in_pixels = second_stage and settings.masks == "pixels"
        activations = inputs if self.cached else self.backbone.front(inputs[0], self.blocks)
        loss = self._siglip_loss(activations, labels)
        # Only the mask of a whole map can go back to pixels.
        activations = activations if in_pixels else self._cropped(activations)
        features, patches = self._back(activations)
        with exact:
            # A class token is not the mean patch, as a ResNet's embedding is, and masks need patches that learn too.
            both = torch.cat([features, patches.mean(dim=1)])
            loss = loss + rdi.base_loss(both, self.weights, torch.cat([labels, labels]), settings.tau)
        if not second_stage:
            return loss

        judged = self.frozen._back(activations) if self.frozen else (features, patches)
        with exact:
            mask = rdi.relevant_patches(*judged, (self.frozen or self).weights, settings.rho)
        alr, ali = self._masked(inputs[0], mask) if in_pixels else (rdi.pool(patches, mask), rdi.pool(patches, ~mask))
        with exact:
            relevant, irrelevant = rdi.added_losses(alr, ali, mask, self.weights, labels, settings.tau)
        return loss + settings.lambda_ * relevant + settings.beta * irrelevant

    def _siglip_loss(self, activations: Activations, labels: Tensor) -> Tensor:
        """Cross-entropy alone: its patches do not lie in its output's space, so RDI has nothing to mask them by."""
        if not isinstance(self.backbone, TwoTowers) or self.siglip_weights is None:
            return torch.zeros((), device=labels.device)
        tokens = crop_patches(activations[3], self.backbone.siglip.patch_embed.grid_size, self.settings)
        output = self.backbone.siglip_output(tokens, self.blocks).float()
        with torch.autocast(labels.device.type, enabled=False):
            return cross_entropy(self.settings.siglip_tau * rdi.cosines(output, self.siglip_weights), labels)

    def _masked(self, pixels: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        """The features of each photo's ALR part and ALI part, with the rest in the backbone's mean colour."""
        square = mask.unflatten(1, (1, math.isqrt(mask.shape[1]), -1))
        kept = interpolate(square.float(), pixels.shape[1:3]).permute(0, 2, 3, 1).bool()
        parts = torch.cat([torch.where(side, pixels, self.backbone.mean) for side in (kept, ~kept)])
        with _running_statistics_kept(self.backbone):
            return self._back(self._cropped(self.backbone.front(parts, self.blocks)))[0].chunk(2)

    def _cropped(self, activations: Activations) -> Activations:
        if isinstance(self.backbone, Transformer) and self.settings.patch_share < 1:
            return (crop_tokens(self.backbone, activations[0], self.settings),)
        return activations

    def _back(self, activations: Activations) -> tuple[Tensor, Tensor]:
        """The part of the embedding that lies in the patches' space, (b, p), and the patches, (b, k, p)."""
        if isinstance(self.backbone, Transformer):
            features, patches = finish(self.backbone, activations[0], self.blocks)
        else:
            features, patches = self.backbone.back(activations, self.blocks)
        return features.float(), patches.flatten(1, -2).float()


@contextmanager
def _running_statistics_kept(network: nn.Module) -> Iterator[None]:
    """Masked photos never come at serving, so batch normalisation must not learn what they are like."""
    layers = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d) and layer.training]
    for layer in layers:
        layer.track_running_stats = False
    try:
        yield
    finally:
        for layer in layers:
            layer.track_running_stats = True
