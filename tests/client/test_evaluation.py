"""Scoring a labelled set against a live collection."""

import csv
import json
from pathlib import Path

import pytest

from newkind import Conflict, InvalidInput
from tests.tiny import photos

SCRIPT = "<img src=x onerror=alert(1)>"


@pytest.fixture
def labelled(client, taught, saved):
    """Six right, one with a wrong label, one of a taught class that is unknown, and one of a class never taught."""
    client.teach_none_of_these(photos(5))
    rows = [(saved(f"{kind}-{shot}.png", kind, shot), f"KIND {kind}") for kind in (1, 2, 3) for shot in (9, 10)]
    rows += [
        (saved("wrong.png", 1, 11), "kind 2"),
        (saved("odd.png", 5, 9), "kind 3"),
        (saved("new.png", 5, 8), SCRIPT),
    ]
    with Path("labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("file", "label"), *rows])
    return "labels.csv"


def test_the_figures_are_those_of_the_answers(client, labelled):
    client.configure(inbox=True)
    found = client.evaluate(labelled, answer_rate=0.99)
    assert dict(found.taught) == {"photos": 8, "right": 6, "wrong": 1, "unknown": 1}
    assert dict(found.untaught) == {"photos": 1, "right": 0, "wrong": 0, "unknown": 1}
    assert found.accuracy == (6 + (client.classify("odd.png", inbox=False).candidates[0].label == "kind 3")) / 8
    assert found.precision == 6 / 7
    assert [dict(each) for each in found.confusions] == [{"truth": "kind 2", "answer": "kind 1", "photos": 1}]
    assert [each.file for each in found.worst] == ["wrong.png", "odd.png"]
    assert [row["outcome"] for row in found.rows()] == ["right"] * 6 + ["wrong", "unknown", "unknown"]
    assert not client.inbox()
    assert "Warning" not in str(found)


def test_each_answer_rate_does_what_was_predicted(client, taught, saved):
    for kind in range(1, 9):
        for shot in range(10, 18):
            saved(f"set/kind {kind}/{shot}.png", kind, shot)
    found = client.evaluate("set", target_precision=0.9)
    assert len({each.answered for each in found.answer_rates}) > 3
    for rate in found.answer_rates[::10]:
        actual = client.evaluate("set", answer_rate=rate.value)
        unknown = actual.taught.unknown + actual.untaught.unknown
        assert (1 - unknown / 64, actual.precision) == (rate.answered, rate.precision)
    advised = found.answer_rate_for_target
    assert advised.precision >= 0.9 > max(each.precision for each in found.answer_rates if each.value > advised.value)


def test_scoring_what_was_taught_is_pointed_out(client, taught, saved):
    saved("set/kind 1/a.png", 1, 0)
    saved("set/kind 1/b.png", 1, 9)
    assert "taught 1 of 2" in str(client.evaluate("set"))


def test_the_command_writes_a_report_that_keeps_labels_as_text(run, labelled, collection):
    assert "wrong.png" in run("eval", labelled, "--collection", collection, "--out", "out").stdout
    page = Path("out/report.html").read_text()
    assert (page.count("<img"), page.count('src="data:image/jpeg'), "&lt;img src=x" in page) == (2, 2, True)
    assert json.loads(Path("out/results.json").read_text())["taught"]["photos"] == 8
    assert len(Path("out/results.csv").read_text().splitlines()) == 10
    with pytest.raises(Conflict, match="--overwrite"):
        run("eval", labelled, "--collection", collection, "--out", "out/report.html")


def test_a_bad_photo_is_named_and_not_scored(run, labelled, collection):
    Path("wrong.png").write_bytes(b"junk")
    done = run("eval", labelled, "--collection", collection, "--json", status=1)
    assert (json.loads(done.stdout)["taught"]["photos"], "Not scored: wrong.png" in done.stderr) == (7, True)
    run("eval", labelled, "--collection", collection, "--skip-bad")


@pytest.mark.parametrize("options", [["--collection", "shop", "--shots", 1], ["--target-precision", 0.9]])
def test_an_option_of_the_other_kind_of_evaluation_is_refused(run, options):
    with pytest.raises(InvalidInput, match="--collection"):
        run("eval", "photos", *options)
