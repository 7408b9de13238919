"""Photos through the graph that a server would run."""

from collections.abc import Sequence
from pathlib import Path

import torch

from newkind.model.arrays import Floats
from newkind.model.extractor.extractor import Extractor
from newkind.training.data.cache import TensorCache
from newkind.training.data.photos import TrainingPhoto, framed
from newkind.training.progress import Progress

_BATCH = 32


def embed(
    extractor: Extractor, photos: Sequence[TrainingPhoto], kept: Path | None, progress: Progress
) -> dict[str, Floats]:
    """Embeddings by digest. With a folder in which they are `kept`, none is computed twice."""
    cache = TensorCache(kept / extractor.bundle.identity / f"onnx-{extractor.variant}") if kept else None
    embeddings = {photo.digest: cache[photo][0].numpy() for photo in photos if cache and photo in cache}
    missing = [photo for photo in photos if photo.digest not in embeddings]
    for batch in progress.batches(missing, _BATCH, "Embedding, as served"):
        for photo, embedding in zip(batch, extractor.embed(framed(batch, extractor.framing)), strict=True):
            embeddings[photo.digest] = embedding
            if cache:
                cache[photo] = (torch.tensor(embedding),)
    return embeddings
