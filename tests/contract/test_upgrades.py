import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from newkind import Conflict, ExtractorMissing
from newkind.store import archive
from newkind.store.redis.layout import Layout
from tests.tiny import photo, photos, scores, tiny_bundle


@pytest.fixture
def newer(client, other_tiny):
    return client.add_extractor(other_tiny.folder).id


def test_an_upgrade_under_traffic_fails_no_request_and_loses_no_example(client, newer, tiny):
    acknowledged = [id_ for kind in (1, 2, 3) for id_ in client.teach(f"kind {kind}", photos(kind, 40)).example_ids]
    done = threading.Event()

    def teach():
        for shot in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            acknowledged.extend(client.teach(f"late {shot % 2}", [photo(4 + shot % 2, shot)]).example_ids)

    def classify():
        answers = set()
        while not done.is_set():
            answers.add(client.classify(photo(2, 0)).label)
        return answers

    with ThreadPoolExecutor() as pool:
        teaching, classifying = pool.submit(teach), pool.submit(classify)
        try:
            client.start_upgrade(newer, switch=True)
            assert client.wait_for_upgrade().extractor == newer
            client.roll_back()
            assert client.wait_for_upgrade().extractor == tiny.identity
            client.start_upgrade(newer, switch=True)
            assert client.wait_for_upgrade().extractor == newer
        finally:
            done.set()
    teaching.result()
    assert classifying.result() == {"kind 2"}
    assert len(acknowledged) > 120
    assert sorted(example.id for example in client.examples()) == sorted(acknowledged)
    assert client.classify(photo(4, 0)).label == "late 0"


def test_the_old_extractor_answers_until_the_switch_and_again_after_a_rollback(client, taught, newer):
    before = scores(client)
    client.start_upgrade("tiny-1")
    assert client.wait_for_upgrade().state == "ready"
    preview = client.preview_upgrade()
    assert (preview.before, preview.photos) == (client.report().accuracy, 15)
    assert scores(client) == before
    assert client.switch_extractor().state == "switched"
    assert scores(client) != before
    assert preview.after == client.report().accuracy
    assert [client.classify(photo(kind, 9)).candidates[0].label for kind in (1, 2, 3)] == list(taught)
    client.roll_back()
    assert scores(client) == before
    assert client.cancel_upgrade().state == "none"
    with pytest.raises(Conflict):
        client.roll_back()


def test_corrections_reach_the_embeddings_of_both_extractors(another, client, other_tiny, taught, newer):
    client.start_upgrade(newer)
    client.wait_for_upgrade()
    client.delete_example(taught["kind 1"].example_ids[0])
    client.merge_class(taught["kind 3"].id, into=taught["kind 2"].id)
    client.switch_extractor()
    fresh = another()
    fresh.add_extractor(other_tiny.folder)
    fresh.teach("kind 1", photos(1)[1:])
    fresh.teach("kind 2", photos(2) + photos(3))
    fresh.start_upgrade(newer, switch=True)
    fresh.wait_for_upgrade()
    assert scores(client) == scores(fresh)


def test_a_collection_without_photos_cannot_be_upgraded(client, taught, newer):
    client.configure(keep_photos=False)
    with pytest.raises(Conflict, match="15 examples have no stored photo"):
        client.start_upgrade(newer)
    assert client.upgrade_status().state == "none"


def test_a_collection_whose_extractor_is_missing_says_so_and_can_be_upgraded(server, client, taught, newer, tmp_path):
    client.export(tmp_path / "export.zip")
    source = archive.Archive(tmp_path / "export.zip")
    header = source.header.model_copy(update={"extractor": "0" * 16})
    archive.write(tmp_path / "foreign.zip", header, source.classes(), source.examples())
    orphan = server.client()
    assert "extractors add" in orphan.import_(tmp_path / "foreign.zip").warnings[0]
    for call in (lambda: orphan.classify(photo(1)), lambda: orphan.teach("a", photos(1))):
        with pytest.raises(ExtractorMissing, match="newkind upgrade"):
            call()
    orphan.start_upgrade(newer, switch=True)
    orphan.wait_for_upgrade()
    assert orphan.classify(photo(1, 0)).label == "kind 1"


def test_a_worker_that_slept_through_two_upgrades_does_not_keep_its_old_embeddings(client, taught, newer, tiny):
    before = scores(client)
    for extractor in (newer, tiny.identity):
        client.cancel_upgrade()
        client.start_upgrade(extractor, switch=True)
        client.wait_for_upgrade()
    assert scores(client) != before  # They now come from the stored copies.


def test_an_upgrade_is_not_replaced_rolled_back_or_switched_to_by_mistake(client, taught, newer, tiny, tmp_path):
    third = client.add_extractor(tiny_bundle(tmp_path, seed=2).folder).id
    before = scores(client)
    client.start_upgrade(newer)
    client.wait_for_upgrade()
    refusals = {
        "under way": lambda: client.start_upgrade(third),
        "no earlier extractor": client.roll_back,
        "Preview it first": lambda: client.switch_extractor(third),
        "already uses": lambda: client.start_upgrade(tiny.identity),
    }
    for advice, call in refusals.items():
        with pytest.raises(Conflict, match=advice):
            call()
    client.cancel_upgrade()
    assert scores(client) == before


def test_a_bad_stored_photo_ends_an_upgrade_with_its_cure(server, client, collection, taught, newer):
    spoilt = taught["kind 2"].example_ids[1]
    server.redis().set(Layout(collection).photo(spoilt), b"not a photo")
    client.start_upgrade(newer, switch=True)
    with pytest.raises(Conflict, match=f"examples delete {spoilt}"):
        client.wait_for_upgrade()
    assert client.classify(photo(1, 9)).label == "kind 1"
    client.delete_example(spoilt)
    client.start_upgrade(newer, switch=True)
    assert client.wait_for_upgrade().extractor == newer
