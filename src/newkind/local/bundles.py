"""The bundles of a Classifier, which stay where they lie."""

import os
from pathlib import Path

from newkind.core.extractors import stock_name
from newkind.errors import ExtractorMissing
from newkind.model.bundle import Bundle
from newkind.model.extractor import stock


class OpenBundles:
    """The first that is added is the default. A stock extractor is fetched when it is asked for."""

    def __init__(self) -> None:
        self._held: dict[str, Bundle] = {}

    def get(self, identity: str) -> Bundle:
        if identity in self._held:
            return self._held[identity]
        if name := stock_name(identity):
            return self.add(stock.prepare(name))
        raise missing(identity)

    def bundles(self) -> list[Bundle]:
        return list(self._held.values())

    def default(self) -> str | None:
        return next(iter(self._held), None)

    def add(self, bundle: Bundle) -> Bundle:
        self._held[bundle.identity] = bundle.verify()
        return bundle


def opened(extractor: str | os.PathLike[str]) -> Bundle:
    """A stock extractor by its name, or a bundle by its folder."""
    return stock.find(extractor) if isinstance(extractor, str) else Bundle.open(Path(extractor).absolute())


def missing(identity: str) -> ExtractorMissing:
    return ExtractorMissing(
        f"The collection was taught with the extractor {identity}. Give its bundle's folder as `extractor`, or to "
        "`add_extractor`; or move the collection to another with `start_upgrade`."
    )
