"""What a collection answers depends on what it holds, and not on how it got there."""

import uuid
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newkind import NothingTaught
from newkind.schemas import CollectionSettings
from newkind.store import classes, collections, transaction, vectors
from newkind.store.database import Database
from newkind.store.layout import Space
from newkind.store.mirror import Mirror
from newkind.store.transaction import transact
from tests.servers import own_redis
from tests.tiny import photo, scores

LABELS = st.sampled_from(["a", "b", "c", None])
SHOTS = st.lists(st.tuples(st.integers(1, 4), st.integers(0, 2)), min_size=1, max_size=4)
STEPS = st.one_of(
    st.tuples(st.just("teach"), LABELS, SHOTS),
    st.tuples(
        st.sampled_from(["move", "merge", "delete example", "delete class"]), st.integers(0, 99), st.integers(0, 99)
    ),
)
SPACE = Space(extractor="0" * 16, dimension=4)


def teach(client, label, shots):
    files = [photo(*shot) for shot in shots]
    return client.teach_none_of_these(files) if label is None else client.teach(label, files)


def answers(client):
    try:
        return scores(client)
    except NothingTaught:
        return None


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.just("teach"), LABELS, SHOTS), min_size=2, max_size=4),
    st.lists(STEPS, min_size=3, max_size=8),
)
def test_any_history_ends_with_the_answers_of_a_fresh_collection(local_server, start, steps):
    client, held, class_ids = local_server.client(), defaultdict(dict), {}
    for action, first, second in start + steps:
        entries = [(label, shot) for label, shots in held.items() for shot in shots]
        if action == "teach":
            taught = teach(client, first, second)
            held[first] |= dict(zip(second, taught.example_ids, strict=True))
            class_ids[first] = taught.id
        elif entries:
            (label, shot), (target, _) = entries[first % len(entries)], entries[second % len(entries)]
            if action == "move":
                example_id = held[label].pop(shot)
                held[target][shot] = client.move_example(example_id, class_ids[target]).id
            elif action == "merge" and label != target and None not in (label, target):
                client.merge_class(class_ids[label], into=class_ids[target])
                held[target] = held.pop(label) | held[target]
            elif action == "delete example":
                client.delete_example(held[label].pop(shot))
            elif action == "delete class":
                client.delete_class(class_ids[label])
                del held[label]
        if len(entries) % 2:  # So that the worker follows the history in steps of several sizes.
            answers(client)
    fresh = local_server.client()
    for label, shots in reversed(held.items()):
        if shots:
            teach(fresh, label, sorted(shots))
    assert answers(client) == answers(fresh)
    assert {example.id for example in client.examples()} == {id_ for shots in held.values() for id_ in shots.values()}


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    with own_redis(tmp_path_factory.mktemp("redis")) as (port, _):
        yield Database(f"redis://127.0.0.1:{port}")


@pytest.fixture
def name(database):
    name = uuid.uuid4().hex
    transact(database, name, lambda tx: collections.create(tx, SPACE, CollectionSettings()))
    return name


def add(database, name, label, digest):
    lesson = classes.Lesson(f"{digest:024x}", "", None, {SPACE: vectors.pack(np.full(4, 0.5, np.float32))}, None)
    transact(database, name, lambda tx: classes.teach(tx, label, [lesson]))


def labels(database, name, mirror):
    return [record.label for record in transact(database, name, mirror.catch_up).contents.classes]


def test_a_worker_notices_a_restored_collection_that_is_back_at_the_same_count(database, name):
    mirror = Mirror(10, 10)
    add(database, name, "kept", 1)
    keys = transact(database, name, lambda tx: [tx.keys.state, *tx.keys.tables(tx.state)])
    backup = {key: database.read("DUMP", key) for key in keys}
    add(database, name, "lost", 2)
    assert labels(database, name, mirror) == ["kept", "lost"]
    database.batch("write", [("RESTORE", key, 0, dump, "REPLACE") for key, dump in backup.items() if dump])
    add(database, name, "other", 3)
    assert labels(database, name, mirror) == ["kept", "other"]


def test_a_worker_that_fell_behind_the_log_reloads(database, name, monkeypatch):
    monkeypatch.setattr(transaction, "LOG_LENGTH", 3)
    mirror = Mirror(10, 10)
    assert labels(database, name, mirror) == []
    for n in range(6):
        add(database, name, str(n), n)
    assert labels(database, name, mirror) == list("012345")


def test_the_sample_is_the_lowest_digests_whatever_the_order_of_teaching(database, name):
    mirror = Mirror(3, 10)
    for digest in (9, 4, 7, 1, 8):
        add(database, name, "a", digest)
        contents = transact(database, name, mirror.catch_up).contents
    assert [int(id_[:24], 16) for id_ in contents.sample_ids] == [1, 4, 7]
    assert contents.classes[0].examples == 5
