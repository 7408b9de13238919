"""From a trained backbone to the bundle at --out."""

import hashlib
import json
import os
import shutil
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from newkind.errors import BadBundle, Conflict, InvalidInput
from newkind.folders import photos_beside
from newkind.model.bundle import BASE_CLASSES, GRAPH, MANIFEST, TRAINED_ON, Bundle, Manifest, photo_member
from newkind.model.extractor.extractor import Extractor
from newkind.model.imaging import decoding
from newkind.schemas import Metadata
from newkind.store import archive, vectors
from newkind.store.records import new_example_id
from newkind.training.data.photos import TrainingPhoto, by_class, framed
from newkind.training.evaluate.measures import EmbeddedPhotos
from newkind.training.record import RECORD

_PROBES = 8
_LOWEST_COSINE, _LOWEST_IN_A_SHORT_TYPE = 0.999, 0.99


def check_place(out: Path, *, overwrite: bool) -> None:
    existing = next(path for path in (out.absolute(), *out.absolute().parents) if os.path.lexists(path))
    if not (existing.is_dir() and os.access(existing, os.R_OK | os.W_OK | os.X_OK)):
        raise InvalidInput(f"{existing} is not a folder that can be written to. Give another --out.")
    if not overwrite and out.is_dir() and any(out.iterdir()):
        holds = "already holds a bundle" if (out / MANIFEST).exists() else "is not empty"
        raise Conflict(f"{out} {holds}. Give another --out, or add --overwrite.")


def check_bundle_place(out: Path, *, overwrite: bool) -> None:
    check_place(out, overwrite=overwrite)
    photos = photos_beside(out)
    if photos.parent.exists() and not os.access(photos.parent, os.W_OK):
        raise InvalidInput(f"The bundle's photos go to {photos}, which cannot be written. Give --out {out / 'bundle'}.")
    if photos.exists() and not overwrite:
        raise Conflict(f"{photos} is there already. Give another --out, or add --overwrite.")


def set_apart(manifest: Manifest, photos: Sequence[TrainingPhoto]) -> Manifest:
    """An identity of its own for a bundle with pretrained weights. A server keeps one bundle of each identity, and
    would take this one for the stock extractor, or for one that other photos gave the same balance."""
    source = json.dumps([manifest.weights, sorted((photo.label, photo.digest) for photo in photos)])
    return manifest.model_copy(update={"weights": hashlib.sha256(source.encode()).hexdigest()})


def probes(photos: Sequence[TrainingPhoto]) -> Sequence[TrainingPhoto]:
    """The few photos that `check_graph` needs."""
    return photos[:: max(1, len(photos) // _PROBES)][:_PROBES]


def check_graph(bundle: Bundle, photos: Sequence[TrainingPhoto], embedded: EmbeddedPhotos, *, exact: bool) -> float:
    """The lowest cosine between the graph's embeddings of some photos and training's own."""
    some = probes(photos)
    served = Extractor(bundle, device="cpu", precision="float32").embed(framed(some, bundle.manifest.preprocessing))
    cosine = float((served * embedded.of(some)).sum(axis=1).min())
    if not cosine >= (_LOWEST_COSINE if exact else _LOWEST_IN_A_SHORT_TYPE):
        raise BadBundle(f"The ONNX graph differs from the trained network (cosine {cosine:.4f}). Please report this.")
    return min(1, cosine)


def write_base_classes(
    folder: Path,
    manifest: Manifest,
    photos: Sequence[TrainingPhoto],
    embedded: EmbeddedPhotos,
    metadata: Mapping[str, Metadata],
) -> None:
    classes = {
        label: archive.ArchivedClass(label=label, metadata=metadata.get(label, {})) for label in by_class(photos)
    }
    examples = (
        archive.ArchivedExample(
            id=new_example_id(photo.digest),
            class_id=classes[photo.label].id,
            name=Path(photo.name).name.encode(errors="replace").decode()[:255],
            box=photo.box,
            embedding=vectors.pack(embedded.embeddings[photo.digest]),
            photo=None,
        )
        for photo in photos
    )
    header = archive.Header(extractor=manifest.identity, dimension=manifest.dimension)
    archive.write(folder / BASE_CLASSES, header, classes.values(), examples)
    (folder / TRAINED_ON).write_text("".join(f"{digest}\n" for digest in sorted(embedded.trained_on)), "ascii")


def write_photos(path: Path, photos: Sequence[TrainingPhoto]) -> None:
    with zipfile.ZipFile(path, "w") as file:
        for digest, photo in {photo.digest: photo for photo in photos}.items():
            copy = photo.read() if photo.is_copy else decoding.stored_copy(photo.load(), photo.box)
            file.writestr(photo_member(digest), copy)


def deliver(staged: Path, out: Path) -> None:
    """Touches no file but its own. The manifest goes first and comes last, so half a bundle never opens."""
    out.mkdir(parents=True, exist_ok=True)
    (out / MANIFEST).unlink(missing_ok=True)
    shutil.move(photos_beside(staged), photos_beside(out))
    for name in (GRAPH, BASE_CLASSES, TRAINED_ON, RECORD, MANIFEST):
        shutil.move(staged / name, out / name)
