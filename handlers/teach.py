"""Teaching: all of a request's photos are stored, or none."""

import numpy as np

from newkind.handlers.envelope import Teach
from newkind.handlers.resources import Resources
from newkind.handlers.stopwatch import Stopwatch
from newkind.labels import clean_label
from newkind.model.imaging import decoding
from newkind.schemas import Taught
from newkind.store import classes, vectors
from newkind.store.layout import Space, State
from newkind.store.transaction import Transaction, transact


def teach(resources: Resources, request: Teach, watch: Stopwatch) -> Taught:
    if request.label is not None:
        clean_label(request.label)
    embeddings: dict[Space, list[bytes]] = {}
    copies: list[bytes] = []
    digests = [photo.digest or decoding.digest(photo.data, photo.box) for photo in request.photos]

    def embed(spaces: list[Space]) -> None:
        extractors = [resources.extractor(space) for space in spaces]
        framed = []
        with watch("decode"):
            copies.clear()
            for photo in request.photos:
                image = decoding.load(photo.data, photo.name, photo.box)
                framed.append([each.bundle.manifest.preprocessing.pixels(image, photo.box) for each in extractors])
                copies.append(photo.data if photo.digest else decoding.stored_copy(image, photo.box))
        with watch("embed"):
            for space, extractor, pixels in zip(spaces, extractors, zip(*framed, strict=True), strict=True):
                embeddings[space] = [vectors.pack(row) for row in extractor.embed(np.stack(pixels))]

    def attempt(tx: Transaction) -> Taught:
        state = tx.found or State(active=resources.default_space())
        # An upgrade may begin or switch between attempts. What was embedded before is kept.
        if wanted := [space for space in state.taught_spaces if space not in embeddings]:
            embed(wanted)
        lessons = [
            classes.Lesson(digest, photo.name, photo.box, {s: embeddings[s][n] for s in state.taught_spaces}, copy)
            for n, (photo, digest, copy) in enumerate(zip(request.photos, digests, copies, strict=True))
        ]
        with watch("store"):
            if tx.found is None:
                tx.create(state)
            return classes.teach(tx, request.label, lessons, request.metadata)

    return transact(resources.database, request.collection, attempt)
