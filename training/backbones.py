"""The networks that become extractors, as torch modules that export and training share."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from newkind.errors import InvalidInput
from newkind.model.bundle import Manifest
from newkind.model.extractor import hub, stock, weights
from newkind.model.imaging.framing import Preprocessing
from newkind.training import resnet12
from newkind.training.balance import Balance

Activations = tuple[Tensor, ...]
"""What one block hands to the next. Each tensor has one row a photo; only those of floating type may be cast."""

_POOLED_WEIGHT = 1.4
_SIGLIP_WEIGHT, _SIGLIP_POOLED_WEIGHT = 1.5, 0.5
"""Chosen on validation photos of six domains, where the optimum is flat."""
_SIGLIP_LAST_BLOCKS = 2
_PATCH_BLOCKS = {2: 0.7, 8: 1.0, 12: 1.0}
"""Counted from 1, with their weights. Chosen on six kinds of parts."""


@dataclass(frozen=True)
class Recipe:
    source: hub.Source | None
    """None for a network that starts from random weights."""
    preprocessing: Preprocessing
    widths: tuple[int, ...] = ()
    """Of the stages of a ResNet-12."""
    with_siglip: bool = False
    for_patches: bool = False


RECIPES = {
    "siglip2-dinov2": Recipe(hub.DINOV2_SMALL, Preprocessing(224, crop=1, long_photos=None), with_siglip=True),
    "dinov2-small": Recipe(hub.DINOV2_SMALL, Preprocessing(224)),
    "dinov2-small-182": Recipe(hub.DINOV2_SMALL, Preprocessing(182)),
    "dinov2-base": Recipe(hub.DINOV2_BASE, Preprocessing(224)),
    "dinov2-patches": Recipe(hub.DINOV2_SMALL, Preprocessing(448, crop=1, long_photos=None), for_patches=True),
    "resnet18": Recipe(hub.RESNET18, Preprocessing(224)),
    "resnet12": Recipe(None, Preprocessing(84), resnet12.WIDTHS),
    "resnet12-narrow": Recipe(None, Preprocessing(32), resnet12.NARROW),
}


class Backbone(nn.Module, ABC):
    """Takes uint8 pixels (n, size, size, 3) to unit embeddings (n, dimension) and a patch map (n, h, w, p).

    For any k, `back(front(pixels, k), k)` is the whole network. Training the last k blocks leaves the front as it is,
    so its activations can be computed once.
    """

    blocks: nn.ModuleList
    dimension: int
    patch_dimension: int
    pooling: str
    cell: int | None = None
    """If set, it also takes pixels of any height and width that are multiples of this."""
    mean: Tensor
    std: Tensor
    balance: Balance | None

    def __init__(self, name: str, source: hub.Source | None, preprocessing: Preprocessing) -> None:
        super().__init__()
        self.name, self.source, self.preprocessing = name, source, preprocessing
        self.register_buffer("mean", 255 * torch.tensor(preprocessing.mean), persistent=False)
        self.register_buffer("std", 255 * torch.tensor(preprocessing.std), persistent=False)
        self.register_module("balance", None)
        self._source_state: str | None = None

    @property
    def sources(self) -> tuple[hub.Source, ...]:
        return (self.source,) if self.source else ()

    @property
    def depth(self) -> int:
        return len(self.blocks)

    @property
    def parts(self) -> dict[str, int]:
        """The widths of what lies side by side in the embedding."""
        return {"patches": self.dimension}

    @property
    def looks(self) -> list[str]:
        """For each block whose pooled patches are among the readings, the part that a balance adds them to."""
        return []

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        return self.back(self.front(pixels, 0), 0)

    def front(self, pixels: Tensor, k: int) -> Activations:
        """All but the last k blocks. `pixels` may also be floats from 0 to 255, as after mixup."""
        return self._through(self._enter(self._normalised(pixels)), range(self.depth - k))

    def back(self, activations: Activations, k: int) -> tuple[Tensor, Tensor]:
        return self._leave(self._through(activations, range(self.depth - k, self.depth)))

    def readings(self, activations: Activations, k: int) -> Tensor:
        """What a balance weighs: the embedding as it is without one, followed by the looks."""
        return self.back(activations, k)[0]

    def weigh(self, readings: Tensor) -> Tensor:
        """The embeddings that `back` would give."""
        embeddings: Tensor = readings[:, : self.dimension] if self.balance is None else self.balance(readings)
        return embeddings

    def back_layers(self, k: int) -> nn.Module:
        """Those that `back` uses and `front` does not."""
        return nn.ModuleList(self.blocks[self.depth - k :])

    def manifest(self, name: str | None = None) -> Manifest:
        """Describes the weights as they are now. Untouched ones go by the hashes of the files that they came in."""
        state, sources = self._state(), self.sources
        untouched = state == self._source_state
        origin = " and ".join(source.origin for source in sources) or f"{self.name}, from scratch"
        return Manifest(
            name=name or self.name,
            weights="+".join(source.sha256 for source in sources) if untouched else state,
            preprocessing=self.preprocessing,
            pooling=self.pooling if self.balance is None else f"{self.pooling}; rebalanced by training",
            dimension=self.dimension,
            outputs=("embedding", "patches"),
            origin=origin if untouched else f"{origin}, trained by newkind",
            licence=" AND ".join(sorted({source.licence for source in sources})) or "set by whoever trained it",
        )

    def _normalised(self, pixels: Tensor) -> Tensor:
        return (pixels.permute(0, 3, 1, 2).float() - self.mean.view(3, 1, 1)) / self.std.view(3, 1, 1)

    def _state(self) -> str:
        digest = hashlib.sha256()
        for key, tensor in sorted(self.state_dict().items()):
            digest.update(f"{key}{tuple(tensor.shape)}".encode())
            digest.update(tensor.detach().float().cpu().contiguous().numpy().tobytes())
        return digest.hexdigest()

    def _enter(self, images: Tensor) -> Activations:
        return (images,)

    @abstractmethod
    def _through(self, activations: Activations, blocks: range) -> Activations: ...

    @abstractmethod
    def _leave(self, activations: Activations) -> tuple[Tensor, Tensor]: ...


class ResNet(Backbone):
    """The embedding is the mean of the last feature map."""

    pooling = "mean patch"

    def __init__(
        self,
        name: str,
        source: hub.Source | None,
        preprocessing: Preprocessing,
        stages: Iterable[nn.Module],
        width: int,
    ) -> None:
        super().__init__(name, source, preprocessing)
        self.blocks = nn.ModuleList(stages)
        self.dimension = self.patch_dimension = width

    def _through(self, activations: Activations, blocks: range) -> Activations:
        (maps,) = activations
        for index in blocks:
            maps = self.blocks[index](maps)
        return (maps,)

    def _leave(self, activations: Activations) -> tuple[Tensor, Tensor]:
        (maps,) = activations
        return functional.normalize(maps.mean((2, 3)), dim=-1), maps.permute(0, 2, 3, 1)


class Transformer(Backbone):
    """The embedding is the last class token, followed by the patches of three earlier blocks pooled around the centre.

    The class token says what kind of thing a photo shows. The patches keep the colour and texture that tell
    lookalikes apart. Activations are the tokens (n, 1 + h·w, p), the sum of what has been pooled so far (n, p), and
    the looks so far, side by side. A look is one block's pooled patches. Without a balance, an export drops those
    that the sum does not need.
    """

    centre: Tensor

    def __init__(self, name: str, source: hub.Source | None, preprocessing: Preprocessing, network: Any) -> None:
        super().__init__(name, source, preprocessing)
        if preprocessing.size % (patch := network.patch_embed.patch_size[0]):
            raise InvalidInput(f"{name} needs a size that is a multiple of {patch}, not {preprocessing.size}.")
        self.patcher, self.norm = network.patch_embed, network.norm
        self.class_token, self.positions = network.cls_token, network.pos_embed
        self.blocks = nn.ModuleList(network.blocks)
        self.dimension, self.patch_dimension = 2 * network.embed_dim, network.embed_dim
        # Counted from 1. Pooling the last block would cost its patches, which the class token does not need.
        self.pooled_blocks = (self.depth // 3, 2 * self.depth // 3, self.depth - 1)
        self.pooling = f"class token; {_POOLED_WEIGHT} × centre of blocks {self.pooled_blocks}"
        self.register_buffer("centre", _centre_weights(self.patcher.grid_size[0], skipped=1), persistent=False)

    @property
    def parts(self) -> dict[str, int]:
        return {"class token": self.patch_dimension, "patches": self.patch_dimension}

    @property
    def looks(self) -> list[str]:
        return ["patches"] * (self.depth - 1)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Keeps the last block's patches off the embedding's path, so that a graph cut down to it skips them."""
        tokens, *rest = self.front(pixels, 1)
        embeddings = self._embedding(_class_token(self.blocks[-1], tokens), *rest)
        return embeddings, self._patches(self.blocks[-1](tokens))

    def readings(self, activations: Activations, k: int) -> Tensor:
        tokens, pooled, looks, *rest = self._through(activations, range(self.depth - k, self.depth))
        return torch.cat([self._joined(tokens[:, 0], pooled, *rest), looks], dim=1)

    def _enter(self, images: Tensor) -> Activations:
        patches = self.patcher(images)
        tokens = torch.cat([self.class_token.expand(patches.shape[0], -1, -1), patches], 1) + self.positions
        return tokens, torch.zeros_like(tokens[:, 0]), tokens[:, 0, :0]

    def _through(self, activations: Activations, blocks: range) -> Activations:
        tokens, pooled, looks, *rest = activations
        for index in blocks:
            tokens = self.blocks[index](tokens)
            if index + 1 < self.depth:
                look = functional.normalize((self.centre @ self.norm(tokens))[:, 0], dim=-1)
                pooled = pooled + look if index + 1 in self.pooled_blocks else pooled
                looks = torch.cat([looks, look], dim=1)
        return tokens, pooled, looks, *rest

    def _leave(self, activations: Activations) -> tuple[Tensor, Tensor]:
        tokens, *rest = activations
        return self._embedding(tokens[:, 0], *rest), self._patches(tokens)

    def _patches(self, tokens: Tensor) -> Tensor:
        patches: Tensor = self.norm(tokens[:, 1:]).unflatten(1, self.patcher.grid_size)
        return patches

    def _embedding(self, class_token: Tensor, pooled: Tensor, looks: Tensor, *rest: Tensor) -> Tensor:
        joined = self._joined(class_token, pooled, *rest)
        return joined if self.balance is None else self.weigh(torch.cat([joined, looks], dim=1))

    def _joined(self, class_token: Tensor, *rest: Tensor) -> Tensor:
        what, look = (functional.normalize(part, dim=-1) for part in (self.norm(class_token), rest[0]))
        return functional.normalize(torch.cat([what, _POOLED_WEIGHT * look], -1), dim=-1)


class TwoTowers(Transformer):
    """DINOv2's embedding, followed by SigLIP 2's, which reads print and knows things by name.

    SigLIP's is its pooled output plus the patches of three earlier blocks. The two are all but orthogonal, so their
    sum tells about as much as both would side by side. Only DINOv2 gives patches. SigLIP's tokens and pooled
    patches are two more activations. Its last two blocks and its pooling always belong to the back, and its other
    blocks go with DINOv2's first.
    """

    siglip_centre: Tensor

    def __init__(self, name: str, source: hub.Source, preprocessing: Preprocessing, network: Any, siglip: Any) -> None:
        super().__init__(name, source, preprocessing, network)
        both = math.lcm(network.patch_embed.patch_size[0], siglip.patch_embed.patch_size[0])
        if preprocessing.size % both:
            raise InvalidInput(f"{name} needs a size that is a multiple of {both}, not {preprocessing.size}.")
        self.siglip = siglip
        self.dimension += siglip.embed_dim
        self.siglip_blocks = tuple(quarter * len(siglip.blocks) // 4 for quarter in (1, 2, 3))
        look = f"{_SIGLIP_POOLED_WEIGHT} × centre of its blocks {self.siglip_blocks}"
        self.pooling += f"; {_SIGLIP_WEIGHT} × (SigLIP's output + {look})"
        self.register_buffer("siglip_centre", _centre_weights(siglip.patch_embed.grid_size[0]), persistent=False)

    @property
    def sources(self) -> tuple[hub.Source, ...]:
        return *super().sources, hub.SIGLIP2

    @property
    def parts(self) -> dict[str, int]:
        return super().parts | {"SigLIP": self.siglip.embed_dim}

    @property
    def looks(self) -> list[str]:
        return ["SigLIP"] * (len(self.siglip.blocks) - _SIGLIP_LAST_BLOCKS) + super().looks

    def back_layers(self, k: int) -> nn.Module:
        return nn.ModuleList([super().back_layers(k), self._siglip_back(k), self.siglip.norm, self.siglip.attn_pool])

    def siglip_output(self, tokens: Tensor, k: int = 0) -> Tensor:
        """(n, s), from any number of the tokens that `front(pixels, k)` leaves."""
        for block in self._siglip_back(k):
            tokens = block(tokens)
        output: Tensor = self.siglip.attn_pool(self.siglip.norm(tokens))
        return output

    def _siglip_back(self, k: int) -> nn.ModuleList:
        return nn.ModuleList(list(self.siglip.blocks)[0 if k == self.depth else -_SIGLIP_LAST_BLOCKS :])

    def _enter(self, images: Tensor) -> Activations:
        levels = images * self.std.view(3, 1, 1) + self.mean.view(3, 1, 1)
        tokens = self.siglip.patch_embed(levels / 127.5 - 1) + self.siglip.pos_embed
        return *super()._enter(images), tokens, torch.zeros_like(tokens[:, 0])

    def _through(self, activations: Activations, blocks: range) -> Activations:
        dinov2, dinov2_pooled, looks, tokens, pooled = activations
        for number, block in enumerate(list(self.siglip.blocks)[:-_SIGLIP_LAST_BLOCKS] if 0 in blocks else [], 1):
            tokens = block(tokens)
            centre = self.siglip_centre @ functional.layer_norm(tokens, tokens.shape[-1:])
            look = functional.normalize(centre[:, 0], dim=-1)
            pooled = pooled + look if number in self.siglip_blocks else pooled
            looks = torch.cat([looks, look], dim=1)
        return super()._through((dinov2, dinov2_pooled, looks, tokens, pooled), blocks)

    def _joined(self, class_token: Tensor, *rest: Tensor) -> Tensor:
        pooled, tokens, siglip_pooled = rest
        what, look = (functional.normalize(part, dim=-1) for part in (self.siglip_output(tokens), siglip_pooled))
        siglip = functional.normalize(what + _SIGLIP_POOLED_WEIGHT * look, dim=-1)
        towers = [super()._joined(class_token, pooled), _SIGLIP_WEIGHT * siglip]
        return functional.normalize(torch.cat(towers, -1), dim=-1)


class PatchNetwork(Transformer):
    """For inspection: patches of unit length, on a grid of any shape. Their mean is the embedding.

    An early block keeps stains and shades, a middle one fine structure, and the last what a thing is.
    """

    cell: int

    def __init__(self, name: str, source: hub.Source, preprocessing: Preprocessing, network: Any) -> None:
        super().__init__(name, source, preprocessing, network)
        self.dimension, self.cell = network.embed_dim, self.patcher.patch_size[0]
        self.pooling = f"mean patch of blocks {_PATCH_BLOCKS}"

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        cells = self.patcher.proj(self._normalised(pixels))
        square = self.positions[:, 1:].unflatten(1, self.patcher.grid_size).permute(0, 3, 1, 2)
        cells = cells + functional.interpolate(square, cells.shape[2:], mode="bilinear")
        first = (self.class_token + self.positions[:, :1]).expand(cells.shape[0], -1, -1)
        tokens, parts = torch.cat([first, cells.flatten(2).transpose(1, 2)], 1), []
        for number, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if number in _PATCH_BLOCKS:
                parts.append(_PATCH_BLOCKS[number] * functional.normalize(self.norm(tokens[:, 1:]), dim=-1))
        patches = functional.normalize(torch.stack(parts).sum(0), dim=-1)
        return functional.normalize(patches.mean(1), dim=-1), patches.unflatten(1, cells.shape[2:])


def _centre_weights(side: int, skipped: int = 0) -> Tensor:
    """(1, skipped + side²) weights of patches, which add up to 1. An edge counts a seventh as much as the centre."""
    bell = torch.exp(-2 * torch.linspace(-1, 1, side) ** 2)
    weights = functional.pad(torch.outer(bell, bell).flatten(), (skipped, 0))
    return weights[None] / weights.sum()


def _class_token(block: Any, tokens: Tensor) -> Tensor:
    """`block(tokens)[:, 0]`, at a quarter of the work."""
    attention = block.attn
    heads = attention.qkv(block.norm1(tokens)).unflatten(-1, (3, attention.num_heads, -1))
    queries, keys, values = heads.permute(2, 0, 3, 1, 4)
    attended = functional.scaled_dot_product_attention(queries[:, :, :1], keys, values)
    token = tokens[:, :1] + block.ls1(attention.proj(attended.transpose(1, 2).flatten(2)))
    finished: Tensor = token + block.ls2(block.mlp(block.norm2(token)))
    return finished[:, 0]


def network(source: hub.Source, **options: Any) -> Any:
    """timm's module with these weights."""
    tensors = {name: torch.tensor(values) for name, values in weights.published(source).items()}
    if source == hub.SIGLIP2:
        name, options = "vit_base_patch16_siglip_224", {"num_classes": 0, "act_layer": "gelu_tanh", **options}
    else:
        name = source.repository.removeprefix("timm/")
    return timm.create_model(name, pretrained=True, pretrained_cfg_overlay={"state_dict": tensors}, **options)


def load(name: str, *, size: int | None = None, crop: float | None = None) -> Backbone:
    """A backbone in eval mode, with its published weights if it has any. They are downloaded once."""
    if name not in RECIPES:
        offered = ", ".join(each for each in RECIPES if each not in stock.FURTHER)
        raise InvalidInput(f"There is no backbone called {name}. Choose one of {offered}.")
    recipe = RECIPES[name]
    source, widths, own = recipe.source, recipe.widths, recipe.preprocessing
    preprocessing = replace(own, size=size or own.size, crop=crop or own.crop)
    backbone: Backbone
    if source is None:
        return ResNet(name, None, preprocessing, resnet12.stages(preprocessing.size, widths), widths[-1]).eval()
    if source is hub.RESNET18:
        net = network(source)
        first = nn.Sequential(net.conv1, net.bn1, net.act1, net.maxpool, net.layer1)
        backbone = ResNet(name, source, preprocessing, [first, net.layer2, net.layer3, net.layer4], net.num_features)
    elif recipe.with_siglip:
        towers = (network(each, img_size=preprocessing.size) for each in (source, hub.SIGLIP2))
        backbone = TwoTowers(name, source, preprocessing, *towers)
    else:
        kind = PatchNetwork if recipe.for_patches else Transformer
        backbone = kind(name, source, preprocessing, network(source, img_size=preprocessing.size))
    backbone._source_state = backbone._state()
    return backbone.eval()
