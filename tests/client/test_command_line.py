import csv
import io
import json

import pytest

from newkind import Conflict, InvalidInput
from tests.servers import free_port, newkind
from tests.tiny import photo, photos, scores


@pytest.fixture
def folder(tmp_path):
    for kind, label in enumerate(["[red]", "cafe\u0301", "=1+1"], 1):
        (tmp_path / "shop" / label / "more").mkdir(parents=True)
        for name, data in zip(["a.PNG", "b.Jpg", "c.png", "d.jpeg", "more/e.png"], photos(kind), strict=True):
            (tmp_path / "shop" / label / name).write_bytes(data)
    for clutter in [".DS_Store", "[red]/._a.PNG", "[red]/Thumbs.db", "[red]/notes.txt", "loose.png"]:
        (tmp_path / "shop" / clutter).write_bytes(b"clutter")
    (tmp_path / "shop" / "empty").mkdir()
    return tmp_path / "shop"


def test_teaching_a_folder_skips_and_reports_clutter(run, client, folder):
    result = run("teach", folder)
    assert [(each.label, each.examples) for each in client.classes()] == [("=1+1", 5), ("[red]", 5), ("café", 5)]
    assert all(name in result.stderr for name in [".DS_Store", "._a.PNG", "Thumbs.db", "notes.txt", "loose", "empty"])
    assert "[red]" in run("classes").stdout
    assert [each["label"] for each in json.loads(run("classes", "--json", "--search", "RED").stdout)] == ["[red]"]


def test_a_bad_photo_stops_its_class_only(run, client, folder):
    (folder / "[red]" / "cut.jpg").write_bytes(photo(1)[:99])
    assert "cut.jpg" in run("teach", folder, status=1).stderr
    assert [each.label for each in client.classes()] == ["=1+1", "café"]


def test_classify_prints_a_table_json_or_csv(run, folder):
    run("teach", folder)
    assert run("classify", folder / "[red]" / "c.png").stdout.splitlines()[1].split()[1] == "[red]"
    (folder / "=1+1" / "z.png").touch()
    *answered, bad = json.loads(run("classify", folder / "=1+1", "--json", status=1).stdout)
    assert ({each["label"] for each in answered}, bad["error"]["code"]) == ({"=1+1"}, "bad_image")
    rows = list(csv.DictReader(io.StringIO(run("classify", folder / "=1+1", "--csv", status=1).stdout)))
    assert [row["label"] for row in rows] == ["'=1+1"] * 5 + [""]


def test_labels_stay_text_in_a_spreadsheet(run, client):
    changed, kept = (
        ["007", "@x", "-1", "+a", "1/2", "1e5", "TRUE", "Mar 3", "50%"],
        ["7up", "May", "a,b", "可乐", "50% off"],
    )
    for label in changed + kept:
        client.teach(label, [photo(1)])
    listed = {row["label"] for row in csv.DictReader(io.StringIO(run("classes", "--csv").stdout))}
    assert listed == {f"'{label}" for label in changed} | set(kept)


def test_classes_and_examples_are_corrected_by_label(run, client, taught, tmp_path):
    example = taught["kind 1"].example_ids[0]
    run("classes", "rename", "kind 1", "..")
    run("classes", "metadata", "..", '{"sku": 7}')
    run("examples", "move", example, "kind 2")
    assert example in run("examples", "list", "kind 2").stdout
    run("examples", "view", example, tmp_path / "seen.jpg")
    assert (tmp_path / "seen.jpg").read_bytes() == client.example_photo(example)
    assert example in run("report").stdout
    run("examples", "delete", example)
    with pytest.raises(InvalidInput, match="--yes"):
        run("classes", "delete", "kind 2")
    run("classes", "merge", "kind 3", "..", "--yes")
    run("classes", "delete", "kind 2", "--yes")
    assert [(each.label, each.examples, each.metadata) for each in client.classes()] == [("..", 9, {"sku": 7})]


def test_collections_are_created_configured_and_deleted(run, client, collection):
    run("collections", "create", collection)
    run("collections", "configure", "--answer-rate", "0.8", "--inbox")
    assert (client.get_collection().settings.answer_rate, client.get_collection().settings.inbox) == (0.8, True)
    run("collections", "delete", collection, "--yes")
    assert collection not in run("collections").stdout


def test_export_writes_an_archive_or_folders_that_stay_inside_their_root(run, server, client, tmp_path):
    for kind, label in enumerate(["..", "a/b", "a:b", "plain"], 1):
        client.teach(label, photos(kind, 2))
    run("export", tmp_path / "export.zip")
    with pytest.raises(Conflict, match="--overwrite"):
        run("export", tmp_path / "export.zip")
    copy = f"{client.get_collection().name}-copy"
    run("import", tmp_path / "export.zip", "--collection", copy)
    assert scores(server.client(copy)) == scores(client)
    run("export", tmp_path / "plain", "--folders")
    assert [len(list(each.iterdir())) for each in (tmp_path / "plain").iterdir()] == [2] * 4
    assert sorted(each.name for each in tmp_path.iterdir()) == ["export.zip", "plain"]


def test_upgrade_shows_before_and_after_and_can_be_rolled_back(run, client, taught, tiny, other_tiny):
    before = client.report().accuracy
    shown = run("upgrade", other_tiny.folder, "--yes").stdout
    assert f"{before:.1%} before, {client.report().accuracy:.1%} after" in shown
    assert client.get_collection().extractor == other_tiny.identity
    run("upgrade", "--rollback")
    assert client.get_collection().extractor == tiny.identity


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [(["classes"], "newkind serve"), (["teach", "absent"], "absent"), (["import", "absent.zip"], "absent.zip")],
)
def test_a_mistake_is_one_line_and_a_failing_status(arguments, advice, tmp_path):
    done = newkind(*arguments, "--url", f"http://127.0.0.1:{free_port()}", cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert advice in done.stderr


def test_importing_labels_points_to_teach(run, client, tmp_path):
    (labels := tmp_path / "labels.csv").write_text("file,label")
    for attempt in (lambda: run("import", labels), lambda: run("import", tmp_path), lambda: client.import_(labels)):
        with pytest.raises(InvalidInput, match="newkind teach"):
            attempt()


def test_a_mistyped_collection_is_pointed_out_where_it_would_only_look_empty(run, taught, collection):
    done = run("classes", "--json", "--collection", f"{collection}x")
    assert (json.loads(done.stdout), collection in done.stderr.partition("exist:")[2]) == ([], True)
