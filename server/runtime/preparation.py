"""What must be settled before workers start: that Redis is fit, which extractor is the default, and where it runs."""

import sys
from dataclasses import dataclass, field
from typing import Any

from newkind.core.extractors import stock_name
from newkind.core.service import Service
from newkind.errors import BadBundle, CannotStart, ExtractorMissing
from newkind.model.bundle import Bundle
from newkind.model.extractor import stock, trial
from newkind.model.extractor.bundle_store import BundleStore
from newkind.settings import Settings
from newkind.store.redis.database import Database
from newkind.store.redis.store import RedisStore


@dataclass(frozen=True)
class Prepared:
    description: str
    settings: dict[str, Any] = field(default_factory=dict)
    """What `auto` came to, so that no worker decides otherwise."""
    gpus: int = 0
    """The most GPUs that TorchServe may spread its workers over."""


def check_redis(database: Database) -> None:
    database.check()
    database.require_wait()
    database.stamp()
    if not database.persists_each_write():
        _say("Warning: this Redis has appendonly off, so a crash loses what was taught since its last snapshot.")


def prepare(settings: Settings, bundles: BundleStore, store: RedisStore) -> Prepared:
    """A bundle becomes the default only once its graph has run."""
    elsewhere = Prepared("that of the TorchServe elsewhere")
    if settings.torchserve_url and not settings.model:
        return elsewhere
    trials: list[tuple[str, str]] = []
    bundle = _wanted_bundle(settings.model, bundles)
    where = (
        settings.model_copy(update={"device": "cpu", "precision": "float32"}) if settings.torchserve_url else settings
    )
    bundle = bundles.add(bundle, trial=lambda each: trials.append(trial.run(each, where)))
    bundles.make_default(bundle.identity)
    if news := Service(settings, store, bundles).offer_base_classes(bundle):
        _say(news)
    if settings.torchserve_url:
        return elsewhere
    provider, variant = trials[-1]
    description = f"{bundle.manifest.name} ({bundle.identity}), {variant} on {provider}"
    if "CUDA" not in provider:
        return Prepared(description, {"device": "cpu"})
    device = "cuda" if settings.device == "auto" else settings.device
    return Prepared(description, {"device": device}, settings.workers)


def _wanted_bundle(model: str | None, bundles: BundleStore) -> Bundle:
    identity = bundles.default()
    if model or identity is None:
        return stock.find(model or stock.DEFAULT)
    try:
        return bundles.get(identity).verify()
    except (BadBundle, ExtractorMissing):
        if name := stock_name(identity):
            return stock.prepare(name)
        raise CannotStart(
            f"The default extractor's bundle {identity} is damaged or missing. Start once with --model and its "
            f"folder, or with another such as --model {stock.DEFAULT}."
        ) from None


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
