"""Large collections, as archives of made-up embeddings."""

from pathlib import Path

import numpy as np
from PIL import Image

from newkind.model.bundle import Bundle
from newkind.store import archive, vectors
from tests.tiny import encoded, picture

SMALL_COPY = encoded(picture(7), "JPEG")
LARGE_COPY = encoded(
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8)), "JPEG", quality=90
)


def synthetic(
    path: Path, bundle: Bundle, counts: dict[str, int], copy: bytes | None = SMALL_COPY, metadata=None
) -> Path:
    """That many examples under each label, scattered around a direction of its own. All share one stored photo."""
    rng, dimension = np.random.default_rng(0), bundle.manifest.dimension
    listed = [archive.ArchivedClass(label=label, metadata=metadata or {}) for label in counts]

    def drawn():
        for entry in listed:
            rows = rng.standard_normal(dimension, np.float32) + 0.6 * rng.standard_normal(
                (counts[entry.label], dimension), np.float32
            )
            for row in rows / np.linalg.norm(rows, axis=1, keepdims=True):
                yield archive.ArchivedExample(rng.bytes(16).hex(), entry.id, "", None, vectors.pack(row), copy)

    archive.write(path, archive.Header(extractor=bundle.identity, dimension=dimension), listed, drawn())
    return path
