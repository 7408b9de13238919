from pathlib import Path

import pytest

from newkind.model.bundle import Bundle
from newkind.training import backbones
from newkind.training.run import RunOptions, train
from tests.training import made_up


@pytest.fixture
def runs(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """Makes training use the small backbone, and is the folder where unfinished runs then lie."""
    monkeypatch.setattr(backbones, "load", made_up.transformer)
    monkeypatch.setenv("NEWKIND_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache/training"


@pytest.fixture(scope="session")
def base_folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return made_up.write_classes(tmp_path_factory.mktemp("base"), 6, range(20))


@pytest.fixture(scope="session")
def trained(tmp_path_factory: pytest.TempPathFactory, base_folder: Path) -> Bundle:
    folder = tmp_path_factory.mktemp("trained")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backbones, "load", made_up.transformer)
        patch.setenv("NEWKIND_CACHE_DIR", str(folder / "cache"))
        train(base_folder, folder / "tints", made_up.SETTINGS, RunOptions())
    return Bundle.open(folder / "tints").verify()
