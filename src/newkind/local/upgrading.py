"""Moving a Classifier to another extractor, under the SDK's names."""

import os
from collections.abc import Callable

from newkind import schemas
from newkind.core.collection import LiveCollection
from newkind.errors import Conflict
from newkind.local.bundles import opened
from newkind.schemas import ExtractorInfo, Upgrade


class LocalUpgrading:
    _collection: LiveCollection

    def extractors(self) -> list[ExtractorInfo]:
        """The extractors that this classifier has opened."""
        return self._collection.extractors.listed()

    def add_extractor(self, bundle: str | os.PathLike[str]) -> ExtractorInfo:
        """Opens a bundle's folder, or fetches a stock extractor by its name."""
        identity = self._collection.extractors.bundles.add(opened(bundle)).identity
        return next(each for each in self.extractors() if each.id == identity)

    def start_upgrade(self, extractor: str, *, switch: bool = False) -> Upgrade:
        """Begins a move to another extractor, given by id or name. `wait_for_upgrade` does the embedding."""
        return self._collection.start_upgrade(extractor, switch=switch)

    def upgrade_status(self) -> Upgrade:
        """Which extractor answers, which is on standby, and how much is left to embed."""
        return self._collection.upgrade_status()

    def wait_for_upgrade(self, *, progress: Callable[[Upgrade], object] | None = None) -> Upgrade:
        """Embeds the stored photos that are left. An upgrade that failed raises Conflict, with the reason."""
        while (status := self._collection.advance_upgrade()).state == "embedding":
            if progress:
                progress(status)
        if status.error:
            raise Conflict(status.error)
        return status

    def preview_upgrade(self) -> schemas.Preview:
        """Accuracy with the old and the new extractor, on photos that neither was trained on."""
        return self._collection.preview_upgrade()

    def switch_extractor(self, extractor: str | None = None) -> Upgrade:
        """Lets the standby extractor answer. Give the id of the one that you previewed, and any other is refused."""
        return self._collection.switch_extractor(extractor)

    def add_base_classes(self) -> schemas.Collection:
        """Adds the classes that the extractor was trained on, from its bundle."""
        return self._collection.add_base_classes()

    def roll_back(self) -> Upgrade:
        """Returns to the previous extractor, once `wait_for_upgrade` has embedded what was taught since the switch."""
        return self._collection.roll_back()

    def cancel_upgrade(self) -> Upgrade:
        """Drops the standby extractor's embeddings: it cancels an upgrade or, after the switch, the way back."""
        return self._collection.cancel_upgrade()
