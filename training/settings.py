"""All that decides what a training run learns. The flags, the TOML keys and the presets are these fields.

The command line imports this module, so it needs nothing beyond pydantic.
"""

import math
import tomllib
from importlib import resources
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from newkind.errors import InvalidInput

Dataset = Literal["folder", "cifar100", "cub200", "mini-imagenet"]

_PRESETS = resources.files(__package__) / "presets"
_EPOCHS = 8
_FEWEST_STEPS = 50


class TrainingSettings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    dataset: Dataset = Field("folder", description="A named set trains on its standard base classes only.")
    photos_per_class: int | None = Field(None, ge=1, description="Use a seeded sample of each class.")
    hold_out_photos: float = Field(0.15, ge=0, le=0.5, description="Share of each class kept from training.")
    hold_out_classes: float = Field(0.1, ge=0, le=0.5, description="Share of the classes kept from training.")

    backbone: str = Field("siglip2-dinov2", description="A stock extractor's name, resnet12 or resnet12-narrow.")
    size: int | None = Field(None, ge=14, le=1024, description="Pixels across. Unset: the backbone's own.")
    crop: float | None = Field(None, gt=0, le=1, description="Share that the centre crop keeps. Unset: the backbone's.")
    blocks: int = Field(4, ge=1, description="Last blocks that learn, of a ResNet's 4 or a transformer's 12.")

    method: Literal["rdi", "baseline"] = Field("rdi", description="baseline is cross-entropy for as many steps.")
    masks: Literal["features", "pixels"] = Field("features", description="What the ALR and ALI masks cut.")
    mask_source: Literal["live", "frozen"] = Field(
        "live", description="frozen takes masks from a copy made when the cross-entropy stage ends."
    )
    rdi_start: float = Field(0.4, ge=0, lt=1, description="Share of the steps in the cross-entropy stage.")
    rho: float | None = Field(None, ge=-1, le=1, description="ALR patches lie above this cosine. Unset: photo's mean.")
    lambda_: float = Field(1, ge=0, alias="lambda", description="Weight of the ALR loss.")
    beta: float = Field(0.25, ge=0, description="Weight of the ALI loss.")
    tau: float = Field(64, gt=0, description="Scale of the cosine logits.")
    siglip_tau: float = Field(64, gt=0, description="The same for SigLIP, whose cosines span a third of the range.")

    epochs: int | None = Field(
        None, ge=1, description=f"Unset: {_EPOCHS}, or with few photos as many as make {_FEWEST_STEPS} steps."
    )
    steps: int | None = Field(None, ge=1, description="Fit the whole schedule into this many steps, not into epochs.")
    batch_size: int = Field(32, ge=2, description="Photos a step, over all processes.")
    optimizer: Literal["adamw", "sgd"] = Field("adamw", description="sgd has momentum 0.9.")
    learning_rate: float = Field(5e-5, gt=0, description="The peak, between a warm-up and a cosine decay.")
    weight_decay: float = Field(0, ge=0, description="On the backbone's weights.")
    patch_share: float = Field(0.25, gt=0, le=1, description="Share of a transformer's patches that each step uses.")
    scatter: bool = Field(False, description="Take that share from all over the photo, not from one window.")
    augment: bool = Field(False, description="Random crop, flip and colour jitter.")
    mixup: bool = Field(False, description="Mix each batch by mixup or CutMix.")
    mixed_precision: Literal["auto", "off", "bfloat16", "float16"] = Field(
        "auto", description="auto uses short types where they pay."
    )
    blend: float | None = Field(
        None, gt=0, le=1, description="How far to move from pretrained to trained weights. Unset: chosen on hold-out."
    )
    balance: bool = Field(True, description="Learn how much each block and channel of a transformer counts.")
    seed: int = Field(0, ge=0, lt=2**32, description="Decides the hold-out, the order and all else that is random.")

    @classmethod
    def gather(cls, preset: str | None, file: Path | None, flags: dict[str, Any]) -> "TrainingSettings":
        """Flags override the file, which overrides the preset."""
        values: dict[str, Any] = {}
        for layer in (_preset(preset) if preset else {}, _file(file) if file else {}, flags):
            if "epochs" in layer:
                values.pop("steps", None)
            values |= {key.replace("-", "_"): value for key, value in layer.items()}
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = [
                f"{problem['loc'][0]}: {'no such setting' if problem['type'] == 'extra_forbidden' else problem['msg']}"
                for problem in error.errors()
            ]
            raise InvalidInput(f"Bad setting. {'; '.join(problems)}. See `newkind train --help`.") from None

    def deepened(self, photos: int) -> "TrainingSettings | None":
        """With the preset "deep", unless any of its settings has been given. Few photos still get enough steps."""
        preset = _preset("deep")
        if preset.keys() & self.model_fields_set:
            return None
        deep = self.model_validate(self.model_dump(by_alias=True) | preset)
        return deep.model_copy(update={"steps": self.steps or max(deep.total_steps(photos), _FEWEST_STEPS)})

    @property
    def adds_losses(self) -> bool:
        return self.method == "rdi" and bool(self.lambda_ or self.beta)

    @property
    def changes_pixels(self) -> bool:
        """Whether steps see other pixels than the photo's own, so that cached activations would be of no use."""
        return self.augment or self.mixup or (self.adds_losses and self.masks == "pixels")

    @property
    def all_stages(self) -> dict[str, Any]:
        """All that decides the weights with which the last step ends."""
        return self.model_dump(exclude={"blend", "balance"})

    @property
    def first_stage(self) -> dict[str, Any]:
        """All that decides the weights with which the cross-entropy stage ends."""
        second = {"method", "masks", "mask_source", "rho", "lambda_", "beta"}
        return {name: value for name, value in self.all_stages.items() if name not in second}

    def total_steps(self, photos: int) -> int:
        scheduled = math.ceil((self.epochs or _EPOCHS) * max(1, photos / self.batch_size))
        return self.steps or (scheduled if self.epochs else max(scheduled, _FEWEST_STEPS))


def presets() -> list[str]:
    return sorted(file.name.removesuffix(".toml") for file in _PRESETS.iterdir())


def _preset(name: str) -> dict[str, Any]:
    if name not in presets():
        raise InvalidInput(f"There is no preset called {name}. Choose one of {', '.join(presets())}.")
    return tomllib.loads((_PRESETS / f"{name}.toml").read_text(encoding="utf-8"))


def _file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InvalidInput(f"{path} cannot be read as TOML ({error}).") from None
