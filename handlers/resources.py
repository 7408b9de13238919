"""What a worker keeps between requests: loaded extractors, and the heads of the collections in use."""

import threading
import time
from dataclasses import dataclass, field

import numpy as np

from newkind.errors import BadBundle, ExtractorMissing, NothingTaught
from newkind.model.arrays import Flags
from newkind.model.bundle import Bundle
from newkind.model.extractor.bundle_store import BundleStore
from newkind.model.extractor.extractor import Extractor
from newkind.model.head.head import NEGATIVES, SAMPLE, Evidence, Head
from newkind.settings import Settings
from newkind.store.archive import digest_of
from newkind.store.database import Database
from newkind.store.layout import Space, State
from newkind.store.mirror import Contents, Mirror, Snapshot
from newkind.store.transaction import Transaction, transact

_EXTRACTORS_HELD = 3
"""The default, and the two of an upgrade."""
_COLLECTIONS_HELD = 32
_IDLE_SECONDS = 900


@dataclass(frozen=True)
class View:
    """A collection at one version, ready to answer."""

    name: str
    state: State
    contents: Contents
    extractor: Extractor
    head: Head


@dataclass
class _Held:
    mirror: Mirror = field(default_factory=lambda: Mirror(SAMPLE, NEGATIVES))
    lock: threading.Lock = field(default_factory=threading.Lock)
    fitted: tuple[Contents, Head] | None = None
    used: float = 0


def trained_on(example_ids: list[str], *bundles: Bundle) -> Flags:
    return np.array([any(digest_of(id_) in bundle.trained_on for bundle in bundles) for id_ in example_ids], bool)


class Resources:
    def __init__(self, settings: Settings, database: Database, library: BundleStore) -> None:
        self.database, self.library = database, library
        self._settings = settings
        self._extractors: dict[str, Extractor] = {}
        self._collections: dict[str, _Held] = {}
        self._lock, self._loading = threading.Lock(), threading.Lock()

    def load(self, identity: str) -> Extractor:
        if (extractor := self._extractors.get(identity)) is None:
            with self._loading:
                extractor = self._extractors.get(identity) or self._open(identity)
                self._keep(identity, extractor)
        return self._keep(identity, extractor)

    def extractor(self, space: Space) -> Extractor:
        extractor = self.load(space.extractor)
        if extractor.bundle.manifest.dimension != space.dimension:
            raise ExtractorMissing(f"The bundle {space.extractor} is not the one that this collection was taught with.")
        return extractor

    def default_space(self) -> Space:
        identity = self.library.default()
        if identity is None:
            raise ExtractorMissing("The bundle folder has no default extractor. Start with `--model BUNDLE`.")
        return Space(extractor=identity, dimension=self.load(identity).bundle.manifest.dimension)

    def view(self, name: str) -> View:
        """Asks Redis each time, so the view holds every write that was acknowledged before the call."""
        held = self._hold(name)

        def catch_up(tx: Transaction) -> Snapshot | None:
            return held.mirror.catch_up(tx) if tx.found else None

        with held.lock:
            snapshot = transact(self.database, name, catch_up)
            if snapshot is None or not snapshot.contents.class_ids:
                with self._lock:
                    self._collections.pop(name, None)
                raise NothingTaught(
                    f"Nothing has been taught in the collection {name!r} yet. Teach a class first: "
                    "`newkind teach LABEL PHOTO...`, or POST /v1/classes."
                )
            extractor = self.extractor(snapshot.state.active)
            if held.fitted is None or held.fitted[0] is not snapshot.contents:
                held.fitted = snapshot.contents, Head.fit(_evidence(snapshot.contents, extractor), extractor.pool.map)
            return View(name, snapshot.state, snapshot.contents, extractor, held.fitted[1])

    def release_idle(self) -> None:
        with self._lock:
            recent = list(self._collections.items())[-_COLLECTIONS_HELD:]
            self._collections = {name: held for name, held in recent if time.monotonic() - held.used < _IDLE_SECONDS}

    def _hold(self, name: str) -> _Held:
        with self._lock:
            held = self._collections[name] = self._collections.pop(name, _Held())
            held.used = time.monotonic()
        return held

    def _keep(self, identity: str, extractor: Extractor) -> Extractor:
        with self._lock:
            others = [item for item in self._extractors.items() if item[0] != identity]
            self._extractors = dict([*others, (identity, extractor)][-_EXTRACTORS_HELD:])
        return extractor

    def _open(self, identity: str) -> Extractor:
        settings = self._settings
        try:
            bundle = self.library.get(identity).verify()
            return Extractor(bundle, device=settings.device, precision=settings.precision, threads=settings.threads)
        except BadBundle as error:  # Not the caller's input, so not a 400.
            raise ExtractorMissing(error.message) from None


def _evidence(contents: Contents, extractor: Extractor) -> Evidence:
    return Evidence(
        means=contents.means,
        counts=np.array([record.examples for record in contents.classes], np.intp),
        sample=contents.sample,
        sample_classes=contents.sample_classes,
        sample_trained=trained_on(contents.sample_ids, extractor.bundle),
        negatives=contents.negatives,
        references=extractor.references,
    )
