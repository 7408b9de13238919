"""Adding extractors, and moving a collection from one to another."""

import os
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

from newkind import schemas
from newkind.client.api import Api, segment
from newkind.errors import BadBundle, Conflict
from newkind.folders import PHOTOS_SUFFIX, photos_beside
from newkind.schemas import ExtractorInfo, Upgrade


class Upgrading:
    _api: Api

    def extractors(self) -> list[ExtractorInfo]:
        """The extractors that the server has."""
        return self._api.fetch(schemas.ExtractorList, "GET", "/v1/extractors").extractors

    def add_extractor(self, bundle: str | os.PathLike[str]) -> ExtractorInfo:
        """Sends a bundle's folder to the server, and the photos of its base classes if they lie beside it."""
        if not Path(bundle, "manifest.json").is_file():
            raise BadBundle(
                f"{bundle} is not a bundle: it has no manifest.json. Give a folder that `newkind train` wrote."
            )
        with tempfile.TemporaryDirectory() as scratch:
            with zipfile.ZipFile(Path(scratch, "bundle.zip"), "w", strict_timestamps=False) as archive:
                for file in filter(Path.is_file, Path(bundle).iterdir()):
                    archive.write(file, file.name)
                if (photos := photos_beside(Path(bundle))).is_file():
                    archive.write(photos, PHOTOS_SUFFIX)
            return self._api.fetch(ExtractorInfo, "POST", "/v1/extractors", upload=Path(scratch, "bundle.zip"))

    def remove_extractor(self, extractor_id: str) -> None:
        """Deletes an extractor that no collection uses from the server."""
        self._api.send("DELETE", f"/v1/extractors/{segment(extractor_id)}", repeatable=False)

    def start_upgrade(self, extractor: str, *, switch: bool = False) -> Upgrade:
        """Has the server embed the stored photos with another extractor, given by id or name. It goes on by itself."""
        body = {"extractor": extractor, "switch": switch}
        return self._api.fetch(Upgrade, "POST", "/v1/upgrade", json=body, repeatable=not switch)

    def upgrade_status(self) -> Upgrade:
        """Which extractor answers, which is on standby, and how much is left to embed."""
        return self._api.fetch(Upgrade, "GET", "/v1/upgrade")

    def wait_for_upgrade(self, *, progress: Callable[[Upgrade], object] | None = None) -> Upgrade:
        """Returns once nothing is left to embed. An upgrade that failed raises Conflict, with the reason."""
        while (status := self.upgrade_status()).state == "embedding":
            if progress:
                progress(status)
            self._api.transport.pause(0.3)
        if status.state == "failed":
            raise Conflict(status.error or "The upgrade failed.")
        return status

    def preview_upgrade(self) -> schemas.Preview:
        """Accuracy with the old and the new extractor, on photos that neither was trained on."""
        return self._api.fetch(schemas.Preview, "GET", "/v1/upgrade/preview")

    def switch_extractor(self, extractor: str | None = None) -> Upgrade:
        """Lets the standby extractor answer. Give the id of the one that you previewed, and any other is refused."""
        return self._api.fetch(Upgrade, "POST", "/v1/upgrade/switch", params={"extractor": extractor}, repeatable=False)

    def add_base_classes(self) -> schemas.Collection:
        """Adds the classes that the collection's extractor was trained on, from its bundle."""
        return self._api.fetch(schemas.Collection, "POST", "/v1/upgrade/base-classes")

    def roll_back(self) -> Upgrade:
        """Returns to the previous extractor, as soon as it has embedded what was taught since the switch."""
        return self._api.fetch(Upgrade, "POST", "/v1/upgrade/rollback", repeatable=False)

    def cancel_upgrade(self) -> Upgrade:
        """Drops the standby extractor's embeddings: it cancels an upgrade or, after the switch, the way back."""
        return self._api.fetch(Upgrade, "DELETE", "/v1/upgrade")
