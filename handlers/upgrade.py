"""The parts of an upgrade that need extractors: embedding stored photos again, and comparing the two."""

from contextlib import suppress

import numpy as np

from newkind.errors import Conflict, ExtractorMissing
from newkind.handlers.envelope import Compare, Reembed
from newkind.handlers.resources import Resources, trained_on
from newkind.handlers.review import JUDGED, Labelled
from newkind.model.analysis.evaluation import cross_validate
from newkind.model.imaging import decoding
from newkind.schemas import Preview, Upgrade
from newkind.store import examples, upgrades, vectors
from newkind.store.transaction import transact

_PHOTOS_AT_ONCE = 8
"""Few, so that a worker is soon free again for callers."""


def reembed(resources: Resources, request: Reembed) -> Upgrade:
    database, name = resources.database, request.collection
    space, work = transact(database, name, lambda tx: (tx.state.standby, upgrades.work(tx, _PHOTOS_AT_ONCE)))
    if space:
        extractor, embeddings = resources.extractor(space), {}
        if work:
            frame = extractor.bundle.manifest.preprocessing.pixels
            pixels = [frame(decoding.load(photo, example.name, example.box), example.box) for example, photo in work]
            rows = extractor.embed(np.stack(pixels))
            embeddings = {example.id: vectors.pack(row) for (example, _), row in zip(work, rows, strict=True)}
        transact(database, name, lambda tx: upgrades.deliver(tx, space, embeddings))
    return transact(database, name, upgrades.status)


def compare(resources: Resources, request: Compare) -> Preview:
    tx, status, index = transact(
        resources.database, request.collection, lambda tx: (tx, upgrades.status(tx), examples.index(tx, JUDGED))
    )
    if status.state not in ("ready", "switched"):
        raise Conflict("There is nothing to compare yet. Start an upgrade and wait until its state is ready.")
    old, new = tx.state.spaces if status.state == "ready" else tx.state.spaces[::-1]
    extractors = {new: resources.extractor(new)}
    with suppress(ExtractorMissing):  # Upgrading is the way out for a collection whose bundle is lost.
        extractors[old] = resources.extractor(old)
    taught = Labelled.read(tx, index, list(extractors))
    seen = trained_on(taught.ids, *(extractor.bundle for extractor in extractors.values()))
    predictions = [
        cross_validate(embeddings, taught.classes, extractor.references, seen)
        for embeddings, extractor in zip(taught.embeddings, extractors.values(), strict=True)
    ]
    judged = np.all(np.array(predictions) >= 0, axis=0)
    accuracy = {
        space: float(np.mean(predicted[judged] == taught.classes[judged]))
        for space, predicted in zip(extractors, predictions, strict=True)
        if judged.any()
    }
    return Preview(before=accuracy.get(old), after=accuracy.get(new), photos=int(judged.sum()))
