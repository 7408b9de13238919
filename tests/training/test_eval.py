import base64
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from newkind.cli import app
from newkind.errors import InvalidInput
from newkind.model.bundle import Bundle
from newkind.model.extractor.extractor import Extractor
from newkind.model.imaging import decoding
from newkind.training.evaluate.incremental import EvalOptions, evaluate
from newkind.training.evaluate.protocol import IncrementalProtocol, plan
from newkind.training.record import TrainingRecord
from tests.training import made_up
from tests.training.made_up import QUIET

ODD_LABEL = "<b>$x^$ 可乐"


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The trained bundle's six classes, and four more."""
    root = tmp_path_factory.mktemp("ten")
    for part, shots in (("train", range(5)), ("test", range(30, 34))):
        (made_up.write_classes(root / part, 10, shots) / "class 009").rename(root / part / ODD_LABEL)
    return root


def test_plain_prototypes_give_the_accuracy_of_the_nearest_class_mean(trained: Bundle, folder: Path) -> None:
    extractor = Extractor(trained, precision="float32")

    def embedded(part: str) -> np.ndarray:
        loaded = [decoding.load(path.read_bytes(), "") for path in sorted(folder.glob(f"{part}/*/*"))]
        pixels = np.stack([trained.manifest.preprocessing.pixels(image) for image in loaded])
        return extractor.embed(pixels).reshape(10, -1, trained.manifest.dimension)

    means = embedded("train").mean(axis=1)
    hits = (embedded("test") @ (means.T / np.linalg.norm(means, axis=1))).argmax(axis=2) == np.arange(10)[:, None]
    results, _ = evaluate(folder, [str(trained.folder)], IncrementalProtocol(ways=2), EvalOptions(head="prototypes"))
    sessions = results.models[0].sessions
    assert [(session.classes, session.test_photos) for session in sessions] == [(6, 24), (8, 32), (10, 40)]
    assert sessions[0].NA is None
    assert pytest.approx([100 * hits.mean(), 100 * hits[1:7].mean()]) == [sessions[-1].AA, sessions[-1].BA]


def test_eval_prints_each_session_and_writes_json_and_a_report_that_stands_alone(
    trained: Bundle, tiny: Bundle, folder: Path, tmp_path: Path
) -> None:
    models = ["--model", str(trained.folder), "--model", str(tiny.folder)]
    done = CliRunner().invoke(app, ["eval", str(folder), *models, "--out", str(tmp_path)])
    assert done.exit_code == 0, repr(done.exception)
    results = json.loads((tmp_path / "results.json").read_text())
    assert [model["extractor"] for model in results["models"]] == [trained.identity, tiny.identity]
    assert re.search(rf"average.*{results['models'][0]['average']['AA']:.1f}", done.stdout)
    assert "drawn with seed 0" in done.stdout

    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "cross-entropy + ALR, λ = 1 + ALI, β = 0.25" in page
    assert "not trained" in page
    assert "<b>" not in page
    pictures = [base64.b64decode(url.partition("base64,")[2]).decode() for url in re.findall(r'src="([^"]*)"', page)]
    assert len(pictures) == 8
    assert all("<svg" in picture for picture in pictures)
    assert any("&lt;b&gt;$x^$ 可乐" in picture for picture in pictures)


def test_on_its_own_training_folder_a_bundle_is_tested_only_on_what_was_held_out(
    trained: Bundle, base_folder: Path
) -> None:
    record = TrainingRecord.of(trained)
    sessions = plan(base_folder, IncrementalProtocol(), record, trained.trained_on, QUIET)
    assert record and sessions.base == set(record.trained_classes)
    assert [photo.label for photo in sessions.taught[1]] == record.held_out_classes * 5
    assert len(sessions.test) == 35
    assert not {photo.digest for photo in sessions.test} & trained.trained_on


def test_test_photos_that_training_saw_are_left_out(trained: Bundle, folder: Path, tmp_path: Path) -> None:
    shutil.copytree(folder / "train", tmp_path / "train")
    made_up.write_classes(tmp_path / "test", 6, range(5, 20))
    sessions = plan(tmp_path, IncrementalProtocol(), TrainingRecord.of(trained), trained.trained_on, QUIET)
    assert not {photo.digest for photo in sessions.test} & trained.trained_on
    assert f"{90 - len(sessions.test)} test photos are left out" in sessions.notes[-1]


def test_what_the_bundle_lacks_is_embedded_once_and_cached(trained: Bundle, folder: Path, tmp_path: Path) -> None:
    first, again = (
        evaluate(folder, [str(trained.folder)], IncrementalProtocol(), EvalOptions(cache=tmp_path)) for _ in range(2)
    )
    assert first == again
    assert len(list(tmp_path.rglob("*.safetensors"))) == 90 - 6 * 5


def test_more_base_classes_than_there_are_is_refused(folder: Path) -> None:
    with pytest.raises(InvalidInput, match="10 classes, too few for 11"):
        plan(folder, IncrementalProtocol(base=11), None, frozenset(), QUIET)
