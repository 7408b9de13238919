"""Adding extractors, and moving a collection from one to another."""

import os
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

from newkind import schemas
from newkind.client.exchange import Pause, Session, Steps
from newkind.errors import BadBundle
from newkind.schemas import ExtractorInfo, Upgrade


def extractors(session: Session) -> Steps[list[ExtractorInfo]]:
    return (yield from session.fetch(schemas.ExtractorList, "GET", "/v1/extractors")).extractors


def add_extractor(session: Session, bundle: str | os.PathLike[str]) -> Steps[ExtractorInfo]:
    """Sends a bundle's folder to the server."""
    if not Path(bundle, "manifest.json").is_file():
        raise BadBundle(f"{bundle} is not a bundle: it has no manifest.json. Give a folder that `newkind train` wrote.")
    with tempfile.TemporaryDirectory() as scratch:
        with zipfile.ZipFile(Path(scratch, "bundle.zip"), "w", strict_timestamps=False) as archive:
            for file in filter(Path.is_file, Path(bundle).iterdir()):
                archive.write(file, file.name)
        return (yield from session.fetch(ExtractorInfo, "POST", "/v1/extractors", upload=Path(scratch, "bundle.zip")))


def start_upgrade(session: Session, extractor: str, *, switch: bool = False) -> Steps[Upgrade]:
    """Has the server embed the stored photos with another extractor, given by id or name. It goes on by itself."""
    body = {"extractor": extractor, "switch": switch}
    return (yield from session.fetch(Upgrade, "POST", "/v1/upgrade", json=body, repeatable=not switch))


def upgrade_status(session: Session) -> Steps[Upgrade]:
    return (yield from session.fetch(Upgrade, "GET", "/v1/upgrade"))


def wait_for_upgrade(session: Session, *, progress: Callable[[Upgrade], object] | None = None) -> Steps[Upgrade]:
    """Returns once nothing is left to embed."""
    while (status := (yield from upgrade_status(session))).state == "embedding":
        if progress:
            progress(status)
        yield Pause(0.3)
    return status


def preview_upgrade(session: Session) -> Steps[schemas.Preview]:
    """Accuracy with the old and the new extractor, on photos that neither was trained on."""
    return (yield from session.fetch(schemas.Preview, "GET", "/v1/upgrade/preview"))


def switch_extractor(session: Session) -> Steps[Upgrade]:
    return (yield from session.fetch(Upgrade, "POST", "/v1/upgrade/switch", repeatable=False))


def roll_back(session: Session) -> Steps[Upgrade]:
    """Returns to the previous extractor, as soon as it has embedded what was taught since the switch."""
    return (yield from session.fetch(Upgrade, "POST", "/v1/upgrade/rollback", repeatable=False))


def cancel_upgrade(session: Session) -> Steps[Upgrade]:
    """Drops the standby extractor's embeddings: it cancels an upgrade or, after the switch, the way back."""
    return (yield from session.fetch(Upgrade, "DELETE", "/v1/upgrade"))
