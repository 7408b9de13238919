"""Results as tables and as sorted folders."""

import csv
import io
from pathlib import Path

import pandas as pd
import pytest

from newkind import InvalidInput
from tests.servers import newkind
from tests.tiny import photo, photos


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_results_make_a_flat_table(client, taught, saved):
    paths = pd.Series([saved("a.png", 1, 9), None, saved("b.png", 2, 9)], index=[5, 3, 1])
    results = client.classify_many(paths, top_k=2)
    table = pd.DataFrame(results.rows())
    assert table.file.tolist() == ["a.png", "photo 2", "b.png"]
    assert table.label.fillna("").tolist() == ["kind 1", "", "kind 2"]
    assert table.error.notna().tolist() == [False, True, False]
    assert table.similarity_2[0] == results[0].candidates[1].similarity


@pytest.mark.parametrize("top_k", [1, 3])
def test_csv_has_as_many_candidates_as_asked_with_their_similarity(top_k, run, client, taught, saved):
    (row,) = csv.DictReader(io.StringIO(run("classify", saved("a.png", 1, 9), "--csv", "--top-k", top_k).stdout))
    assert list(row)[:5] == ["file", "label", "confidence", "nearest", "error"]
    expected = [each.similarity for each in client.classify("a.png", top_k=top_k).candidates]
    assert [float(row[name]) for name in row if name.startswith("similarity")] == expected


def test_sorting_never_overwrites_and_can_be_repeated(run, client, saved):
    for kind, label in enumerate(["../up", "Unknown"], 1):
        client.teach(label, photos(kind))
    client.teach_none_of_these(photos(3))
    for name, kind, shot in [("a/1.png", 1, 0), ("b/1.png", 1, 1), ("2.png", 2, 0), ("3.png", 3, 0)]:
        saved(f"pile/{name}", kind, shot)
    saved("sorted/unknown/3.png", 7)
    before = files_in("pile")
    for _ in range(2):
        run("classify", "pile", "--sort-into", "sorted")
        assert files_in("sorted") == {
            "_._up/1.png": photo(1, 0),
            "_._up/1 (2).png": photo(1, 1),
            "Unknown 2/2.png": photo(2),
            "unknown/3.png": photo(7),
            "unknown/3 (2).png": photo(3),
        }
    assert files_in("pile") == before
    with pytest.raises(InvalidInput, match="paths"):
        client.classify_many([photo(1)]).sort_into("sorted")


def test_redirected_output_is_utf8_whatever_the_systems_encoding(server, client, collection, saved):
    client.teach("牛乳", saved("a.png", 1))
    settings = {"PYTHONIOENCODING": "cp1252", "NEWKIND_URL": server.url, "NEWKIND_COLLECTION": collection}
    for form in ([], ["--csv"], ["--json"], ["--only", "豆乳"]):
        done = newkind("classify", "a.png", *form, env=settings, encoding="utf-8")
        assert "豆乳" in done.stderr if "--only" in form else "牛乳" in done.stdout


def test_where_there_is_no_fcntl_serve_says_where_it_runs(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['fcntl'] = None")
    done = newkind("serve", "--port", 0, "--data-dir", tmp_path / "data", env={"PYTHONPATH": str(tmp_path)})
    assert (done.returncode, "WSL" in done.stderr, "fcntl" in done.stderr) == (1, True, False)
