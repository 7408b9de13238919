"""Small photos and a small backbone, for runs that take a second. As a program, it is `newkind` on that backbone."""

import io
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from timm.models.vision_transformer import VisionTransformer

from newkind.core.base_classes import BaseClasses
from newkind.model.bundle import Bundle
from newkind.model.imaging.framing import Preprocessing
from newkind.store import archive
from newkind.store.records import digest_of
from newkind.training import backbones
from newkind.training.data.photos import TrainingPhoto, check
from newkind.training.progress import Progress
from newkind.training.settings import TrainingSettings

QUIET = Progress(quiet=True)
SETTINGS = TrainingSettings(
    blocks=2, steps=40, learning_rate=3e-3, patch_share=1, hold_out_photos=0.3, mixed_precision="off"
)


def picture(kind: int, shot: int) -> Image.Image:
    """The class shows in a faint tint, under blotches and a brightness that differ from shot to shot."""
    tint = np.random.default_rng(kind).normal(size=3)
    tint -= tint.mean()
    rng = np.random.default_rng([kind, shot])
    values = rng.uniform(70, 180) + 18 * tint / np.linalg.norm(tint) + rng.normal(0, 35, (6, 6, 1))
    return Image.fromarray(values.clip(0, 255).astype(np.uint8)).resize((32, 32), Image.Resampling.BICUBIC)


def encoded(image: Image.Image, kind: str = "PNG") -> bytes:
    file = io.BytesIO()
    image.save(file, kind)
    return file.getvalue()


def write_classes(folder: Path, classes: int, shots: Iterable[int]) -> Path:
    for shot in shots:
        for kind in range(classes):
            (folder / f"class {kind:03}").mkdir(parents=True, exist_ok=True)
            picture(kind, shot).save(folder / f"class {kind:03}" / f"{kind}-{shot}.png")
    return folder


def photos(counts: Iterable[int]) -> list[TrainingPhoto]:
    made = [
        TrainingPhoto(f"{kind}-{shot}", f"class {kind:03}", encoded(picture(kind, shot)))
        for kind, count in enumerate(counts)
        for shot in range(count)
    ]
    return check(made, QUIET)


def stored(bundle: Bundle) -> dict[str, tuple[str, archive.ArchivedExample]]:
    opened = BaseClasses(bundle)
    assert opened.header.extractor == bundle.identity
    return {digest_of(one.id): (opened.labels[one.class_id], one) for one in opened.examples()}


def transformer(*_: object, **__: object) -> backbones.Backbone:
    """Stands in for `backbones.load`. It has the source of a pretrained backbone, so that its front is frozen."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = VisionTransformer(img_size=16, patch_size=4, embed_dim=24, depth=3, num_heads=2, num_classes=0)
    return backbones.Transformer("tiny", backbones.RECIPES["dinov2-small"].source, Preprocessing(16), network).eval()


def two_towers(*_, **__):
    small = {"img_size": 16, "embed_dim": 24, "depth": 8, "num_heads": 2, "num_classes": 0}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        siglip = VisionTransformer(patch_size=4, class_token=False, global_pool="map", **small)
        network = VisionTransformer(patch_size=4, **small)
    source = backbones.RECIPES["dinov2-small"].source
    return backbones.TwoTowers("tiny", source, Preprocessing(16), network, siglip).eval()


if __name__ == "__main__":
    from newkind.cli import main

    backbones.load = transformer
    main()
