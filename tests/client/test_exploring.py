"""Boxes, embeddings, similar examples and groups on the command line, and the example program."""

import io
import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from newkind.model.extractor import stock
from tests.tiny import picture

ROOT = Path(__file__).parents[2]
LEFT, RIGHT = "0,0,0.5,1", "0.5,-0.002,1.003,1"


def test_each_box_gets_its_answer_and_becomes_an_example(run, client, taught, saved):
    pair = picture(1, 9).resize((128, 64))
    pair.paste(picture(1, 9))
    pair.paste(picture(2, 9), (64, 0))
    pair.save("pair.png")
    answers = json.loads(run("classify", "pair.png", "--box", LEFT, "--box", RIGHT, "--json").stdout)
    assert [(each["label"], each["box"]) for each in answers] == [
        ("kind 1", [0, 0, 0.5, 1]),
        ("kind 2", [0.5, 0, 1, 1]),
    ]
    run("teach", "halves", "pair.png", "--box", LEFT, "--box", RIGHT)
    assert client.find_class("halves").examples == 2


def test_move_takes_a_photo_from_its_class(run, client, taught, saved):
    run("teach", "kind 2", saved("a.png", 1, 0), "--move")
    assert [each.examples for each in client.classes()] == [4, 6, 5]


def test_embed_and_similar_agree(run, client, taught, saved):
    files = [saved("taught.png", 2, 3), saved("new.png", 2, 9)]
    rows = pd.read_csv(io.StringIO(run("embed", *files).stdout), index_col="file")
    np.testing.assert_allclose(rows.loc[files], client.embed(files))
    nearest = {each["example_id"]: each for each in json.loads(run("similar", "new.png", "--json").stdout)}
    cosine = rows.loc["taught.png"] @ rows.loc["new.png"]
    np.testing.assert_allclose(nearest[taught["kind 2"].example_ids[3]]["similarity"], cosine, atol=1e-3)


def test_groups_can_be_taught_as_they_come(run, client, saved):
    for kind in (1, 2, 3):
        for shot in range(5):
            saved(f"pile/{kind}-{shot}.png", kind, shot)
    Path("pile/junk.png").touch()
    done = run("group", "pile", "--sort-into", "groups", "--csv", status=1)
    assert "junk.png" in done.stderr
    Path("groups.csv").write_text(done.stdout)
    run("teach", "groups")
    assert [each["added"] for each in json.loads(run("teach", "groups.csv", "--json").stdout)] == [0] * 3
    kinds = [[example.name[0] for example in client.examples(each.id)] for each in client.classes()]
    assert sorted(kind for each in kinds for kind in set(each)) == ["1", "2", "3"]
    assert sum(map(len, kinds)) + len(list(Path("groups").glob("*.png"))) == 15


def test_the_example_goes_from_a_labels_file_to_a_table_in_ten_lines(tiny, saved, monkeypatch, capsys):
    labels = {saved(f"{kind}-{shot}.png", kind, shot): f"kind{kind}" for kind in (1, 2) for shot in range(5)}
    pd.DataFrame({"file": list(labels), "label": list(labels.values())}).to_csv("labels.csv")
    new = [saved(f"new/{kind}.png", kind, 9) for kind in (1, 2)]
    monkeypatch.setattr(stock, "DEFAULT", str(tiny.folder))
    monkeypatch.setattr(sys, "argv", ["example", "labels.csv", "new"])
    runpy.run_path(example := ROOT / "examples/labels_to_table.py")
    printed = [line.split()[:2] for line in capsys.readouterr().out.splitlines()]
    assert printed == [["file", "label"], [new[0], "kind1"], [new[1], "kind2"]]
    lines = example.read_text().splitlines()
    assert len(lines) <= 10
    assert "\n".join(lines[1:]) in (ROOT / "docs/python.md").read_text()
