"""The ResNet-12 of few-shot learning (Oreshkin et al., TADAM, 2018), with the widths of NC-FSCIL."""

from torch import Tensor, nn
from torch.nn import functional

WIDTHS = (64, 160, 320, 640)
NARROW = (16, 32, 64, 128)
"""About a twentieth of the work, which a CPU can train from scratch."""
_SLOPE = 0.1
_SMALLEST_MAP = 5
"""RDI masks the feature map, which tells nothing apart at 2 × 2."""


class ResidualStage(nn.Module):
    """Three 3 × 3 convolutions beside a shortcut."""

    def __init__(self, inputs: int, outputs: int, *, halve: bool) -> None:
        super().__init__()
        self.body = nn.Sequential(
            _convolution(inputs, outputs, 3),
            nn.LeakyReLU(_SLOPE),
            _convolution(outputs, outputs, 3),
            nn.LeakyReLU(_SLOPE),
            _convolution(outputs, outputs, 3),
        )
        self.shortcut = _convolution(inputs, outputs, 1)
        self.halve = halve

    def forward(self, maps: Tensor) -> Tensor:
        maps = functional.leaky_relu(self.body(maps) + self.shortcut(maps), _SLOPE)
        return functional.max_pool2d(maps, 2) if self.halve else maps


def stages(size: int, widths: tuple[int, ...]) -> list[nn.Module]:
    """Each stage halves the map while that leaves enough to mask: 32 px ends at 8 × 8, and 84 px at 5 × 5."""
    return [
        ResidualStage(inputs, outputs, halve=size >> depth >= _SMALLEST_MAP)
        for depth, (inputs, outputs) in enumerate(zip((3, *widths), widths, strict=False), start=1)
    ]


def _convolution(inputs: int, outputs: int, kernel: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    nn.init.kaiming_normal_(convolution.weight, a=_SLOPE, mode="fan_out")
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))
