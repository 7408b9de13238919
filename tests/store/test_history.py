"""What a collection answers depends on what it holds, and not on how it got there."""

import uuid
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newkind import Classifier, NothingTaught
from newkind.core import snapshot
from newkind.core.class_writer import ClassWriter
from newkind.core.teaching import Lesson, write_lessons
from newkind.store import vectors
from newkind.store.records import Change, Space, State
from newkind.store.redis import transaction
from newkind.store.redis.layout import Layout
from newkind.store.redis.store import RedisStore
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


@pytest.mark.parametrize("in_redis", [True, False])
@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.just("teach"), LABELS, SHOTS), min_size=2, max_size=4),
    st.lists(STEPS, min_size=3, max_size=8),
)
def test_any_history_ends_with_the_answers_of_a_fresh_collection(local_server, tiny, in_redis, start, steps):
    client, held, class_ids = local_server.client() if in_redis else Classifier(tiny.folder), defaultdict(dict), {}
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
def store(tmp_path_factory):
    with own_redis(tmp_path_factory.mktemp("redis")) as (port, _):
        yield RedisStore(f"redis://127.0.0.1:{port}")


@pytest.fixture
def stored(store):
    stored = store.collection(uuid.uuid4().hex)
    stored.write(lambda tx: tx.commit(Change(State(active=SPACE))))
    return stored


def add(stored, label, digest):
    lesson = Lesson(f"{digest:024x}", "", None, None, {SPACE: vectors.pack(np.full(4, 0.5, np.float32))})
    stored.write(lambda tx: write_lessons(ClassWriter(stored, tx), tx, label, [lesson], None))


def labels(known):
    return [held.record.label for held in known.classes]


def test_a_worker_notices_a_restored_collection_that_is_back_at_the_same_count(store, stored):
    add(stored, "kept", 1)
    layout = Layout(stored.name)
    backup = {key: store.database.read("DUMP", key) for key in [layout.state, *layout.tables(State(active=SPACE))]}
    add(stored, "lost", 2)
    assert labels(known := snapshot.catch_up(stored, None)) == ["kept", "lost"]
    store.database.batch("write", [("RESTORE", key, 0, dump, "REPLACE") for key, dump in backup.items() if dump])
    add(stored, "other", 3)
    assert labels(snapshot.catch_up(stored, known)) == ["kept", "other"]


def test_a_worker_that_fell_behind_the_log_reloads(stored, monkeypatch):
    monkeypatch.setattr(transaction, "LOG_LENGTH", 3)
    assert labels(known := snapshot.catch_up(stored, None)) == []
    for n in range(6):
        add(stored, str(n), n)
    assert labels(snapshot.catch_up(stored, known)) == list("012345")


def test_the_sample_is_the_lowest_digests_whatever_the_order_of_teaching(stored, monkeypatch):
    monkeypatch.setattr(snapshot, "SAMPLE", 3)
    known = None
    for digest in (9, 4, 7, 1, 8):
        add(stored, "a", digest)
        known = snapshot.catch_up(stored, known)
    assert [int(id_[:24], 16) for id_ in known.numbers.sample_ids] == [1, 4, 7]
    assert known.classes[0].record.examples == 5


def test_a_rename_or_new_metadata_refits_nothing(tiny):
    classifier = Classifier(tiny.folder)
    taught, live = classifier.teach("a", [photo(1)]), classifier._collection
    head = live.cache.view(live.stored).head
    classifier.update_class(taught.id, label="b", metadata={"sku": 1})
    assert live.cache.view(live.stored).head is head
    assert classifier.classify(photo(1)).candidates[0].label == "b"
