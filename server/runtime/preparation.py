"""What must be settled before workers start: that Redis is fit, which extractor is the default, and where it runs."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from newkind.errors import BadBundle, CannotStart, ExtractorMissing
from newkind.model.bundle import BASE_CLASSES, Bundle
from newkind.model.extractor import stock, trial
from newkind.model.extractor.bundle_store import BundleStore
from newkind.settings import Settings
from newkind.store import transfer
from newkind.store.archive import Archive
from newkind.store.database import Database


@dataclass(frozen=True)
class Prepared:
    description: str
    settings: dict[str, Any] = field(default_factory=dict)
    """What `auto` came to, so that no worker decides otherwise."""
    gpus: int = 0
    """The most GPUs that TorchServe may spread its workers over."""


def check_redis(database: Database) -> None:
    database.check()
    database.stamp()
    if not database.persists_each_write():
        _say("Warning: this Redis has appendonly off, so a crash loses what was taught since its last snapshot.")


def find_bundle(model: str) -> Bundle:
    """A bundle's folder, or the name of a stock extractor."""
    if model not in stock.STOCK:
        if not Path(model).is_dir():
            raise BadBundle(f"{model} is neither a bundle's folder nor one of {', '.join(stock.STOCK)}.")
        return Bundle.open(Path(model))
    return stock.prepare(model)


def prepare(settings: Settings, library: BundleStore, database: Database) -> Prepared:
    if settings.torchserve_url and not settings.model:
        return Prepared("that of the TorchServe elsewhere")
    bundle = _default_bundle(settings.model, library)
    if BASE_CLASSES in bundle.manifest.files and transfer.seed(database, Archive(bundle.folder / BASE_CLASSES)):
        _say("The bundle's base classes are now in the default collection.")
    if settings.torchserve_url:
        return Prepared("that of the TorchServe elsewhere")
    provider, variant = trial.run(bundle, settings)
    description = f"{bundle.manifest.name} ({bundle.identity}), {variant} on {provider}"
    if "CUDA" not in provider:
        return Prepared(description, {"device": "cpu"})
    device = "cuda" if settings.device == "auto" else settings.device
    return Prepared(description, {"device": device}, settings.workers)


def _default_bundle(model: str | None, library: BundleStore) -> Bundle:
    identity = library.default()
    if model or identity is None:
        return library.add(find_bundle(model or stock.DEFAULT), default=True)
    try:
        return library.get(identity).verify()
    except (BadBundle, ExtractorMissing):
        if (spare := stock.cached()) and spare.identity == identity:
            return library.add(spare)
        raise CannotStart(
            f"The default extractor's bundle {identity} is damaged or missing. Start once with --model and its "
            f"folder or its name, such as --model {stock.DEFAULT}, to put it back."
        ) from None


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
