"""A tiny but real ONNX extractor, and pictures that it can tell apart."""

import io
import struct
import zlib
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper, parser
from PIL import Image

from newkind.model.bundle import GRAPH, Bundle, Manifest
from newkind.model.imaging.framing import Preprocessing

DIMENSION = 48
_GRAPH = """
<ir_version: 9, opset_import: ["" : 17]>
tiny (uint8[n, 32, 32, 3] pixels) => (float[n, 48] embedding, float[n, 4, 4, 48] patches) {
    floats = Cast<to = 1>(pixels)
    planes = Transpose<perm = [0, 3, 1, 2]>(floats)
    pooled = AveragePool<kernel_shape = [8, 8], strides = [8, 8]>(planes)
    colours = Transpose<perm = [0, 2, 3, 1]>(pooled)
    mixed = MatMul(colours, weights)
    shifted = Add(mixed, phases)
    patches = Sin(shifted)
    mean = ReduceMean<axes = [1, 2], keepdims = 0>(patches)
    embedding = LpNormalization<axis = 1>(mean)
}
"""


def tiny_bundle(folder: Path, seed: int = 0) -> Bundle:
    """It embeds a picture's colours. Bundles of two seeds have the same dimension and nothing else in common."""
    rng = np.random.default_rng(seed)
    model = parser.parse_model(_GRAPH)
    tensors = {"weights": rng.normal(0, 0.025, (3, DIMENSION)), "phases": rng.uniform(0, 2 * np.pi, DIMENSION)}
    model.graph.initializer.extend(numpy_helper.from_array(v.astype(np.float32), name) for name, v in tensors.items())
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / GRAPH)
    manifest = Manifest(
        name=f"tiny-{seed}",
        weights=f"{seed:064x}",
        preprocessing=Preprocessing(size=32),
        pooling="mean",
        dimension=DIMENSION,
        origin="random",
        licence="Apache-2.0",
    )
    return Bundle.seal(folder, manifest)


def picture(kind: int, shot: int = 0) -> Image.Image:
    """Two colours that depend on `kind`, in shares and shades that depend on `shot`. Shot 9 is the typical one."""
    colours = np.random.default_rng(kind).uniform(30, 225, (2, 3))
    rng = np.random.default_rng([kind, shot])
    spread = shot != 9
    left = np.arange(64)[None, :, None] < 32 + spread * rng.uniform(-8, 8)
    pixels = np.where(left, *(colours + spread * rng.normal(0, 9, (2, 3)))) + rng.normal(0, 6, (64, 64, 3))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def encoded(image: Image.Image, kind: str = "PNG", **options) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def photo(kind: int, shot: int = 0) -> bytes:
    return encoded(picture(kind, shot))


def photos(kind: int, count: int = 5, start: int = 0) -> list[bytes]:
    return [photo(kind, shot) for shot in range(start, start + count)]


def form(*files: bytes) -> list:
    """For httpx's `files`. They are called 1.png, 2.png and so on."""
    return [("images", (f"{n}.png", data)) for n, data in enumerate(files, 1)]


def scores(client, kinds=(1, 2, 3, 4)) -> list:
    """All that a collection says about some new photos, without ids."""
    results = client.classify_many([photo(kind, shot) for kind in kinds for shot in (90, 91)], top_k=20)
    return [(r.label, [(c.label, c.confidence, c.similarity, c.metadata) for c in r.candidates]) for r in results]


def declared_png(width: int, height: int) -> bytes:
    """A hundred bytes that claim a size."""
    data = bytearray(encoded(Image.new("1", (8, 8))))
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)
