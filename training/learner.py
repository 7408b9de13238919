"""The backbone under a cosine classifier, and its loss on one batch."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, normalize

from newkind.training import rdi
from newkind.training.backbones import Activations, Backbone
from newkind.training.settings import Settings


class Learner(nn.Module):
    def __init__(self, backbone: Backbone, blocks: int, start: Tensor, settings: Settings, *, cached: bool) -> None:
        """`start` is the (n, p) first value of the classifier. Inputs are activations if `cached`, else pixels."""
        super().__init__()
        self.backbone, self.blocks, self.settings, self.cached = backbone, blocks, settings, cached
        self.weights = nn.Parameter(normalize(torch.cat([start, torch.randn(1, start.shape[1])])))
        backbone.requires_grad_(False)
        self.frozen: Learner | None = None
        if settings.adds_losses and settings.mask_source == "frozen":
            self.frozen = copy.deepcopy(self).requires_grad_(False)
        for parameter in backbone.back_parameters(blocks):
            parameter.requires_grad_(True)

    def train(self, mode: bool = True) -> "Learner":
        """The front and the frozen copy keep their batch statistics."""
        super().train(False)
        self.backbone.blocks[-self.blocks :].train(mode)
        return self

    def end_first_stage(self) -> None:
        if self.frozen:
            self.frozen.backbone.load_state_dict(self.backbone.state_dict())
            self.frozen.weights.copy_(self.weights.detach())

    def forward(self, inputs: Activations, labels: Tensor, second_stage: bool) -> Tensor:
        """L = L_base + λ·CE(f_ALR, y) + β·CE(f_ALI, dummy), the last two in the second stage only."""
        settings = self.settings
        in_pixels = second_stage and settings.masks == "pixels"
        with torch.no_grad():
            activations = inputs if self.cached else self.backbone.front(inputs[0], self.blocks)
        # A mask goes back to pixels only from a whole map.
        activations = activations if in_pixels else self._thinned(activations)
        embeddings, maps = self._back(activations)
        patches = maps.flatten(1, 2)
        with torch.autocast(labels.device.type, enabled=False):
            # A transformer's embedding is not its mean patch, as a ResNet's is, and masks need patches that learn too.
            both = torch.cat([embeddings, patches.mean(dim=1)])
            loss = rdi.base_loss(both, self.weights, torch.cat([labels, labels]), settings.tau)
        if not second_stage:
            return loss

        judge = self.frozen or self
        judged, judged_maps = self.frozen._back(activations) if self.frozen else (embeddings, maps)
        with torch.autocast(labels.device.type, enabled=False):
            mask = rdi.relevant_patches(judged, judged_maps.flatten(1, 2), judge.weights, settings.rho)
        if in_pixels:
            alr, ali = self._masked_photos(inputs[0], mask.unflatten(1, maps.shape[1:3]))
        else:
            alr, ali = rdi.pool(patches, mask), rdi.pool(patches, ~mask)
        with torch.autocast(labels.device.type, enabled=False):
            relevant, irrelevant = rdi.added_losses(alr, ali, mask, self.weights, labels, settings.tau)
        return loss + settings.lambda_ * relevant + settings.beta * irrelevant

    def _masked_photos(self, pixels: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        """The embeddings of each photo's ALR part and ALI part, with the rest in the backbone's mean colour."""
        kept = interpolate(mask[:, None].float(), pixels.shape[1:3])[:, 0, :, :, None].bool()
        parts = torch.cat([torch.where(side, pixels, self.backbone.mean) for side in (kept, ~kept)])
        with torch.no_grad():
            activations = self._thinned(self.backbone.front(parts, self.blocks))
        with _running_statistics_kept(self.backbone):
            return self._back(activations)[0].chunk(2)

    def _thinned(self, activations: Activations) -> Activations:
        share = self.settings.patch_share
        return self.backbone.thin(activations, share) if share < 1 else activations

    def _back(self, activations: Activations) -> tuple[Tensor, Tensor]:
        embeddings, maps = self.backbone.back(activations, self.blocks)
        return embeddings[:, : self.backbone.patch_dimension].float(), maps.float()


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
