"""The last layer of a trained extractor: how much each part, channel and block of a transformer counts."""

import copy
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

_PART_UNIT, _CHANNEL_UNIT, _BLOCK_UNIT = 0.9, 0.6, 0.45
"""What a parameter of 1 stands for: the logarithm of a factor, or for a block the length that is added."""


class Balance(nn.Module):
    """Takes a backbone's readings to unit embeddings. With all parameters at zero, they are the stock ones."""

    def __init__(self, parts: Mapping[str, int], looks: Sequence[str]) -> None:
        """`parts` and `looks` are the backbone's."""
        super().__init__()
        self._widths, self._looks = dict(parts), tuple(looks)
        self.parts = nn.Parameter(torch.zeros(len(parts)))
        self.channels = nn.Parameter(torch.zeros(sum(parts.values())))
        self.blocks = nn.Parameter(torch.zeros(len(looks)))

    def halved(self) -> "Balance":
        """Half of the way from the stock embedding to this one."""
        half = copy.deepcopy(self)
        half.load_state_dict({name: value / 2 for name, value in self.state_dict().items()})
        return half

    def forward(self, readings: Tensor) -> Tensor:
        pieces = readings.split([self._widths[name] for name in (*self._widths, *self._looks)], dim=1)
        parts = dict(zip(self._widths, pieces, strict=False))
        for name, weight, look in zip(self._looks, _BLOCK_UNIT * self.blocks, pieces[len(parts) :], strict=True):
            parts[name] = parts[name] + weight * look
        weighed = [factor * part for factor, part in zip((_PART_UNIT * self.parts).exp(), parts.values(), strict=True)]
        return normalize(torch.cat(weighed, dim=1) * (_CHANNEL_UNIT * self.channels).exp(), dim=1)
