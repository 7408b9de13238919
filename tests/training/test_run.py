import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import torch
from PIL import Image
from typer.testing import CliRunner

from newkind import Classifier, Client
from newkind.cli import app
from newkind.errors import BadArchive, Conflict, InvalidInput
from newkind.handlers.mar import write_mar
from newkind.model.bundle import Bundle
from newkind.model.extractor.extractor import Extractor
from newkind.model.imaging import decoding
from newkind.store import vectors
from newkind.store.records import digest_of
from newkind.training import backbones, run
from newkind.training.balance import Balance
from newkind.training.distributed import ProcessGroup
from newkind.training.export import export
from newkind.training.fit import balancing, loop
from newkind.training.record import TrainingRecord
from newkind.training.run import RunOptions, train
from newkind.training.settings import TrainingSettings
from tests.servers import Server, free_port
from tests.training import made_up
from tests.training.made_up import SETTINGS, stored


class Exported(Exception):
    """Ends a run where its slow last part begins, with the backbone."""


def end_with(backbone, *_, **__):
    raise Exported(backbone)


def backbone_after(folder, out, cache=None, **changes):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Exported) as ended:
        patch.setattr(run, "export", end_with)
        train(folder, out, SETTINGS.model_copy(update={"steps": 6, "blend": 1} | changes), RunOptions(cache=cache))
    return ended.value.args[0]


def ruin(learner, *_):
    for parameter in learner.backbone.back_layers(learner.blocks).parameters():
        parameter.data.normal_(std=30)


def with_a_useless_class_token(*_, **__):
    backbone = made_up.transformer()
    for parameter in backbone.blocks[-1].parameters():
        parameter.data.normal_(std=3, generator=torch.Generator().manual_seed(0))
    return backbone


def weights_after(*arguments, **changes):
    return backbone_after(*arguments, **changes).manifest().identity


def interrupt(folder: Path, out: Path, at: int, **changes: Any) -> None:
    rate = loop.rate

    def interrupting(step: int, total: int) -> float:
        if step == at and not sent:
            sent.append(step)
            signal.raise_signal(signal.SIGINT)
        return rate(step, total)

    sent: list[int] = []
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "rate", interrupting)
        weights_after(folder, out, **changes)


def embeddings(bundle: Bundle) -> np.ndarray:
    return vectors.unpack([one.embedding for _, (_, one) in sorted(stored(bundle).items())], bundle.manifest.dimension)


def test_training_helps_on_photos_that_it_never_saw(trained: Bundle) -> None:
    record = TrainingRecord.of(trained)
    assert record and record.verdict
    assert record.verdict.conclusion == "helped"
    assert (record.verdict.base_photos, len(record.trained_classes), len(record.held_out_classes)) == (30, 5, 1)


def test_the_bundle_holds_every_photo_with_the_embedding_that_its_graph_gives(
    trained: Bundle, base_folder: Path
) -> None:
    examples, extractor = stored(trained), Extractor(trained, device="cpu")
    assert len(examples) == 120
    for path in base_folder.glob("*/*"):
        label, example = examples[decoding.digest(path.read_bytes())]
        image = decoding.load(path.read_bytes(), path.name)
        assert (label, example.name, example.photo) == (path.parent.name, path.name, decoding.stored_copy(image))
        served = extractor.embed(trained.manifest.preprocessing.pixels(image)[None])
        np.testing.assert_allclose(vectors.unpack([example.embedding], served.shape[1]), served, atol=3e-3)


def test_a_run_in_a_short_type_with_nothing_held_out_stores_what_the_graph_gives(base_folder, tmp_path, runs):
    changes = {"mixed_precision": "bfloat16", "hold_out_photos": 0, "hold_out_classes": 0, "steps": 3}
    train(base_folder, tmp_path / "out", SETTINGS.model_copy(update=changes), RunOptions(device="cpu"))
    bundle = Bundle.open(tmp_path / "out")
    examples, extractor = stored(bundle), Extractor(bundle, device="cpu")
    assert len(bundle.trained_on) == len(examples) == 120
    for _, example in examples.values():
        (path,) = base_folder.glob(f"*/{example.name}")
        (served,) = extractor.embed(extractor.framing.pixels(decoding.load(path.read_bytes(), ""))[None])
        assert example.embedding == vectors.pack(served)


def test_a_bundle_that_is_handed_on_holds_no_photo_and_answers_alike(trained, tmp_path):
    alone = shutil.copytree(trained.folder, tmp_path / "alone")
    write_mar(tmp_path / "model.mar", trained, workers=1, batch_size=1)
    copy = next(iter(stored(trained).values()))[1].photo
    assert copy in trained.photos.read_bytes()
    assert not any(copy in path.read_bytes() for path in [*alone.iterdir(), tmp_path / "model.mar"])
    query = made_up.encoded(made_up.picture(0, 50))
    assert Classifier(alone).classify(query).confidence == Classifier(trained.folder).classify(query).confidence
    Bundle.open(alone).photos.write_bytes(trained.photos.read_bytes()[:5000])
    with pytest.raises(BadArchive, match=r"alone\.photos\.zip, are damaged"):
        Classifier(alone)


def test_a_server_takes_the_photos_that_lie_beside_a_bundle(trained, tiny, tmp_path):
    def upgrades(collection):
        collection.start_upgrade(collection.add_extractor(tiny.folder).id)
        return collection.wait_for_upgrade().examples == 120

    with Server(tmp_path, "--model", trained.folder, "--engine", "local") as server:
        assert upgrades(server.client("default"))
    with Server(tmp_path / "other", "--model", tiny.folder, "--engine", "local") as server:
        client = server.client("shop")
        client.create_collection("shop", extractor=client.add_extractor(trained.folder).id)
        client.add_base_classes()
        assert upgrades(client)


def test_the_photos_not_listed_as_trained_on_have_no_effect_on_the_weights(
    trained: Bundle, base_folder: Path, tmp_path: Path, runs: Path
) -> None:
    folder = shutil.copytree(base_folder, tmp_path / "seen")
    for path in list(folder.glob("*/*")):
        if decoding.digest(path.read_bytes()) not in trained.trained_on:
            path.unlink()
    for empty in [path for path in folder.iterdir() if not any(path.iterdir())]:
        empty.rmdir()
    assert len(list(folder.glob("*/*"))) == len(trained.trained_on) == 70
    alone = weights_after(
        folder,
        tmp_path / "out",
        steps=SETTINGS.steps,
        blend=TrainingRecord.of(trained).blend,
        hold_out_photos=0,
        hold_out_classes=0,
    )
    assert alone == trained.identity


@pytest.mark.parametrize(
    ("at", "changes"),
    [(0, {"patch_share": 0.5}), (3, {"mask_source": "frozen", "augment": True, "mixup": True, "optimizer": "sgd"})],
)
def test_an_interrupted_run_goes_on_to_the_very_same_weights(
    base_folder: Path, tmp_path: Path, runs: Path, capsys: pytest.CaptureFixture[str], at: int, changes: dict[str, Any]
) -> None:
    interrupt(base_folder, tmp_path / "a", at, **changes)
    resumed = weights_after(base_folder, tmp_path / "a", **changes)
    assert f"Resuming after step {at + 1} of 6" in capsys.readouterr().err
    assert resumed == weights_after(base_folder, tmp_path / "b", **changes)


def test_two_towers_resume_and_blend_as_one_network(base_folder, tmp_path, runs, monkeypatch):
    monkeypatch.setattr(backbones, "load", made_up.two_towers)
    interrupt(base_folder, tmp_path / "a", 3, patch_share=0.5)
    assert weights_after(base_folder, tmp_path / "a", patch_share=0.5) == weights_after(
        base_folder, tmp_path / "b", patch_share=0.5
    )
    half, last = (backbone_after(base_folder, tmp_path / "b", blend=blend).state_dict() for blend in (0.5, 1))
    for name in ("balance.parts", "balance.channels", "balance.blocks"):
        assert torch.equal(half.pop(name), last[name])
    first = made_up.two_towers().state_dict()
    moved = [name for name in first if not torch.equal(first[name], last[name])]
    assert {"blocks.7.mlp.fc2.weight", "siglip.blocks.6.mlp.fc2.weight", "siglip.attn_pool.latent"} <= set(moved)
    torch.testing.assert_close(half, {name: (first[name] + last[name]) / 2 for name in first})


@pytest.mark.parametrize(
    ("hard", "given", "deep"), [(True, {}, True), (True, {"blocks": 4}, False), (False, {}, False)]
)
def test_all_blocks_learn_where_the_untrained_extractor_makes_mistakes_unless_told_otherwise(
    base_folder, tmp_path, runs, monkeypatch, hard, given, deep
):
    monkeypatch.setattr(backbones, "load", made_up.two_towers)
    monkeypatch.setattr(run, "export", end_with)
    for kind, shot in itertools.product(range(3), range(8)):
        (folder := tmp_path / f"easy/{kind}").mkdir(parents=True, exist_ok=True)
        tinted = np.asarray(made_up.picture(0, shot)) * (np.arange(3) == kind)
        Image.fromarray(tinted).save(folder / f"{shot}.png")
    settings = TrainingSettings(steps=3, blend=1, **given)
    with pytest.raises(Exported) as ended:
        train(base_folder if hard else tmp_path / "easy", tmp_path / "out", settings, RunOptions())
    first, last = made_up.two_towers().state_dict(), ended.value.args[0].state_dict()
    for name in ("blocks.0.mlp.fc2.weight", "siglip.blocks.0.mlp.fc2.weight"):
        assert torch.equal(first[name], last[name]) != deep


def test_changed_settings_or_photos_start_afresh(
    base_folder: Path, tmp_path: Path, runs: Path, capsys: pytest.CaptureFixture[str]
) -> None:
    folder = shutil.copytree(base_folder, tmp_path / "photos")
    interrupt(folder, tmp_path / "a", 2)
    weights_after(folder, tmp_path / "a", tau=20)
    made_up.picture(0, 99).save(folder / "class 000/0-0.png")
    assert weights_after(folder, tmp_path / "a") == weights_after(folder, tmp_path / "b")
    assert "Resuming" not in capsys.readouterr().err


def test_each_choice_of_method_learns_something_else_and_no_added_loss_is_the_baseline(
    base_folder: Path, tmp_path: Path, runs: Path
) -> None:
    choices: list[dict[str, Any]] = [
        {"method": "baseline"},
        {},
        {"lambda_": 0},
        {"beta": 0},
        {"rho": 0.2},
        {"masks": "pixels"},
        {"mask_source": "frozen"},
        {"mixed_precision": "bfloat16"},
        {"seed": 1},
        {"lambda_": 0, "beta": 0},
    ]
    *different, neither = (
        weights_after(base_folder, tmp_path / str(number), tmp_path / "kept", **changes)
        for number, changes in enumerate(choices)
    )
    assert len(set(different)) == len(different)
    assert neither == different[0]


def test_a_kept_cache_spares_the_next_run_the_front(
    base_folder: Path, tmp_path: Path, runs: Path, capsys: pytest.CaptureFixture[str]
) -> None:
    first = weights_after(base_folder, tmp_path / "a", tmp_path / "kept")
    assert "Caching activations" in capsys.readouterr().err
    assert weights_after(base_folder, tmp_path / "b", tmp_path / "kept") == first
    assert "Caching activations" not in capsys.readouterr().err


@pytest.mark.parametrize("first", [{"method": "baseline"}, {"mask_source": "frozen", "rho": 0.1}])
def test_runs_that_share_a_cache_and_a_first_stage_take_it_once_and_learn_what_they_would_alone(
    base_folder: Path, tmp_path: Path, runs: Path, capsys: pytest.CaptureFixture[str], first: dict[str, Any]
) -> None:
    weights_after(base_folder, tmp_path / "first", tmp_path / "kept", **first)
    for changes, shares in [({"beta": 2}, True), ({"mask_source": "frozen"}, True), ({"tau": 5}, False)]:
        alone = weights_after(base_folder, tmp_path / "alone", **changes)
        capsys.readouterr()
        assert weights_after(base_folder, tmp_path / "later", tmp_path / "kept", **changes) == alone
        assert ("Resuming after step 2 of 6" in capsys.readouterr().err) == shares


def test_training_that_does_harm_leaves_the_pretrained_weights_under_an_identity_of_their_own(
    base_folder: Path, tmp_path: Path, runs: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    good = made_up.transformer()
    monkeypatch.setattr(loop, "fit", ruin)
    record = train(base_folder, tmp_path / "out", SETTINGS.model_copy(update={"balance": False}), RunOptions())
    bundle = Bundle.open(tmp_path / "out")
    assert (record.blend, bundle.trained_on) == (0, set())
    pixels = np.asarray(made_up.picture(0, 0).resize((16, 16)))[None]
    expected = good(torch.tensor(pixels))[0].detach()
    np.testing.assert_allclose(Extractor(bundle, precision="float32").embed(pixels), expected, atol=1e-5)
    assert bundle.identity != good.manifest().identity


def test_a_better_balance_is_kept_where_the_trained_blocks_are_not(base_folder, tmp_path, runs, monkeypatch):
    def export_and_keep(backbone, *arguments, **options):
        exported.append(backbone)
        return export(backbone, *arguments, **options)

    exported = []
    monkeypatch.setattr(backbones, "load", with_a_useless_class_token)
    monkeypatch.setattr(loop, "fit", ruin)
    monkeypatch.setattr(run, "export", export_and_keep)
    arguments = ["train", str(base_folder), "--blocks", "2", "--hold-out-photos", "0.3", "--mixed-precision", "off"]
    done = CliRunner().invoke(app, [*arguments, "--out", str(tmp_path / "out")])
    assert done.exit_code == 0, repr(done.exception)
    bundle = Bundle.open(tmp_path / "out").verify()
    record = TrainingRecord.of(bundle)
    assert (record.blend, record.balanced, bundle.trained_on) == (0, True, set())
    assert record.verdict.in_use.gain > 0
    assert "a balance of its own" in done.stdout
    assert "untrained column" not in done.stdout

    same_balance = with_a_useless_class_token()
    same_balance.balance = exported[0].balance
    class_token, patches = same_balance.balance.parts
    assert class_token < patches
    pixels = np.asarray(made_up.picture(0, 0).resize((16, 16)))[None]
    expected = same_balance(torch.tensor(pixels))[0].detach()
    np.testing.assert_allclose(Extractor(bundle, precision="float32").embed(pixels), expected, atol=1e-4)
    assert bundle.identity != same_balance.manifest().identity

    done = CliRunner().invoke(app, [*arguments, "--no-balance", "--json", "--out", str(tmp_path / "plain")])
    assert not TrainingRecord.model_validate_json(done.stdout).balanced


def test_a_balance_that_does_harm_is_turned_down_with_the_weights(base_folder, tmp_path, runs, monkeypatch):
    monkeypatch.setattr(loop, "fit", ruin)
    blind = Balance(made_up.transformer().parts, made_up.transformer().looks).requires_grad_(False)
    blind.channels[1:] = -100
    monkeypatch.setattr(balancing, "find", lambda *_: blind)
    assert backbone_after(base_folder, tmp_path / "out", blend=None).balance is None


def test_half_of_a_balance_that_goes_too_far_is_kept(base_folder, tmp_path, runs, monkeypatch):
    def too_far(*arguments):
        balance = find(*arguments)
        found.update({name: value.clone() for name, value in balance.state_dict().items()})
        balance.load_state_dict({name: 4 * value for name, value in found.items()})
        return balance

    found, find = {}, balancing.find
    monkeypatch.setattr(backbones, "load", with_a_useless_class_token)
    monkeypatch.setattr(loop, "fit", ruin)
    monkeypatch.setattr(balancing, "find", too_far)
    kept = backbone_after(base_folder, tmp_path / "out", blend=None, hold_out_photos=0.3).balance
    torch.testing.assert_close(kept.state_dict(), {name: 2 * value for name, value in found.items()})


def test_a_loss_that_is_not_finite_ends_the_run_with_advice(base_folder: Path, tmp_path: Path, runs: Path) -> None:
    with pytest.raises(InvalidInput, match="lower --learning-rate"):
        train(base_folder, tmp_path / "out", SETTINGS.model_copy(update={"learning_rate": 1e30}), RunOptions())
    assert not (tmp_path / "out").exists()


def test_an_existing_bundle_is_not_overwritten_unasked(trained: Bundle, base_folder: Path) -> None:
    with pytest.raises(Conflict, match=r"already holds a bundle.*--overwrite"):
        train(base_folder, trained.folder, SETTINGS, RunOptions())


@pytest.mark.parametrize(("machines", "each"), [(1, 2), (2, 1)])
def test_two_processes_learn_what_one_does_also_on_machines_that_share_a_disk(
    trained, base_folder, tmp_path, machines, each
):
    config = tmp_path / "run.toml"
    config.write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in SETTINGS.model_dump(exclude_unset=True).items()))
    torchrun = [sys.executable, "-m", "torch.distributed.run", f"--nnodes={machines}", f"--nproc-per-node={each}"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    command = [made_up.__file__, "train", base_folder, "--out", "bundle", "--config", config, "--device", "cpu"]
    (place := tmp_path / "working folder").mkdir()
    environment = os.environ | {"NEWKIND_CACHE_DIR": str(tmp_path / "cache"), "OMP_NUM_THREADS": "1"}

    def start(machine):
        arguments = [*torchrun, f"--node-rank={machine}", *command]
        return subprocess.run(arguments, cwd=place, env=environment, capture_output=True, text=True, check=False)

    with ThreadPoolExecutor() as pool:
        done = list(pool.map(start, range(machines)))
    assert not any(machine.returncode for machine in done), [machine.stderr for machine in done]
    assert "2 × cpu" in done[0].stderr
    assert "".join(machine.stdout for machine in done).count("Training helped") == 1
    assert (embeddings(Bundle.open(place / "bundle").verify()) * embeddings(trained)).sum(axis=1).min() > 0.999
    assert sorted(path.name for path in place.iterdir()) == ["bundle", "bundle.photos.zip"]
    assert not list((tmp_path / "cache/training").iterdir())


@pytest.mark.parametrize("change", [{"blend": 0.5}, {"balance": False}, {"tau": 5}])
def test_a_process_with_other_settings_than_the_rest_is_refused(base_folder, tmp_path, runs, monkeypatch, change):
    keys = []
    monkeypatch.setattr(ProcessGroup, "agrees", lambda _, key: keys.append(key) or key == keys[0])
    interrupt(base_folder, tmp_path / "a", 0)
    with pytest.raises(InvalidInput, match="differ in their photos or settings"):
        backbone_after(base_folder, tmp_path / "a", **change)


def test_a_collection_of_photos_and_scenes_trains_with_its_own_digests_and_boxes(
    server: Server, client: Client, http, collection: str, trained: Bundle, tmp_path: Path, runs: Path
) -> None:
    box, taught = (0.25, 0.0, 1.0, 0.75), {}
    for kind in range(4):
        photos = [made_up.encoded(made_up.picture(kind, shot)) for shot in range(5)]
        if kind < 3:
            client.teach(f"class {kind}", photos, boxes=[box if kind else None] * 5)
            taught |= {decoding.digest(photo, box if kind else None): box if kind else None for photo in photos}
    for photo in photos:
        objects = json.dumps([{"label": "class 3", "box": box}])
        (only,) = http.post("/v1/scenes", files={"image": photo}, data={"objects": objects}).json()["objects"]
        taught[digest_of(only["example_id"])] = box
    client.teach_none_of_these([made_up.encoded(made_up.picture(9, 0))])
    out = shutil.copytree(trained.folder, tmp_path / "out")
    (out / "notes.txt").write_text("mine")
    arguments = ["train", "--from-collection", collection, "--url", server.url, "--out", str(out), "--overwrite"]
    done = CliRunner().invoke(
        app,
        [*arguments, "--steps", "3", "--json"],
        env={"NEWKIND_BLOCKS": "1", "NEWKIND_BATCH_SIZE": "3", "NEWKIND_BLEND": "1"},
    )
    assert done.exit_code == 0, repr(done.exception)
    record, bundle = TrainingRecord.model_validate_json(done.stdout), Bundle.open(out).verify()
    assert (record.extractor, record.settings) == (bundle.identity, TrainingSettings(steps=3, blocks=1, blend=1))
    assert {digest: example.box for digest, (_, example) in stored(bundle).items()} == taught
    assert len(bundle.trained_on & taught.keys()) == 12
    assert (out / "notes.txt").read_text() == "mine"
    assert not list(runs.iterdir())
