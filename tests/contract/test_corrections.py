import io

import numpy as np
import pytest
from PIL import Image, ImageOps

from newkind import Conflict, InvalidInput, NotFound, NothingTaught
from tests.tiny import encoded, photo, photos, picture, scores

LABELS = ["[test]", "Cola 1/2 L", "50% off", "a:b{c}", "*", "..", "可乐", "null", "007", "<b>x</b>", "=1+1", "none"]


def test_any_label_works_everywhere(client):
    for kind, label in enumerate(LABELS):
        client.teach(label, photos(kind, 3))
    for kind, label in enumerate(LABELS):
        assert client.classify(photo(kind, 0), only=[label]).candidates[0].label == label
        assert client.find_class(label).label == label
    assert [each.label for each in client.classes(search="cola 1/")] == ["Cola 1/2 L"]


def test_pages_of_classes_hold_each_label_once(client, http):
    for label in LABELS:
        client.teach(label, [photo(1)])
    listed, cursor = [], None
    for _ in range(3):
        page = http.get("/v1/classes", params={"limit": 4} | ({"cursor": cursor} if cursor else {})).json()
        listed, cursor = listed + [each["label"] for each in page["classes"]], page["next_cursor"]
    assert (sorted(listed), cursor) == (sorted(LABELS), None)


def test_spellings_of_one_label_are_one_class(client):
    replies = [
        client.teach(label, [photo(1, n)]) for n, label in enumerate(["café", "cafe\u0301", " café\u00a0", "CAFÉ"])
    ]
    assert [(each.label, each.examples) for each in client.classes()] == [("café", 4)]
    assert [bool(reply.warnings) for reply in replies] == [False, False, False, True]


def test_removing_a_wrong_example_restores_the_earlier_scores(client, taught):
    before = scores(client)
    wrong = client.teach("kind 1", [photo(2, 50)])
    assert scores(client) != before
    client.delete_example(wrong.example_ids[0])
    assert scores(client) == before


def test_the_same_photo_under_two_labels_is_reported(client, taught):
    assert "'kind 1'" in client.teach("kind 2", [photo(1, 0)]).warnings[0]
    (shared,) = client.report().shared_photos
    assert sorted(shared.labels) == ["kind 1", "kind 2"]


def test_a_rename_onto_a_taken_label_is_refused_and_a_merge_is_not(client, taught):
    first, second = taught["kind 1"].id, taught["kind 2"].id
    with pytest.raises(Conflict, match="merge"):
        client.update_class(first, label="Kind 2")
    client.update_class(first, label="KIND 1", metadata={"sku": "007"})
    result = client.classify(photo(1, 9))
    assert (result.label, result.metadata) == ("KIND 1", {"sku": "007"})
    merged = client.merge_class(first, into=second)
    assert (merged.label, merged.examples, merged.metadata) == ("kind 2", 10, {"sku": "007"})
    assert client.classify(photo(1, 9)).candidates[0].label == "kind 2"
    with pytest.raises(NotFound):
        client.get_class(first)
    with pytest.raises(InvalidInput):
        client.merge_class(second, into=second)


def test_an_example_keeps_its_id_and_photo_when_it_moves(client, taught):
    example_id = taught["kind 1"].example_ids[0]
    stored = client.example_photo(example_id)
    assert client.move_example(example_id, taught["kind 2"].id).id == example_id
    assert example_id in [example.id for example in client.examples(taught["kind 2"].id)]
    assert client.example_photo(example_id) == stored
    assert [each.examples for each in client.classes()] == [4, 6, 5]


def test_deletes_leave_nothing_in_redis(server, client, collection, taught):
    def held():
        redis = server.redis()
        readers = {b"string": redis.get, b"hash": redis.hgetall, b"set": redis.smembers}
        keys = redis.keys(f"*{collection}*")
        return repr([(key, readers.get(redis.type(key), lambda key: redis.zrange(key, 0, -1))(key)) for key in keys])

    gone = [*taught["kind 1"].example_ids, taught["kind 2"].example_ids[0]]
    assert all(example_id in held() for example_id in gone)
    client.delete_class(taught["kind 1"].id)
    client.delete_example(gone[-1])
    assert not any(example_id in held() for example_id in gone)
    assert taught["kind 1"].id.encode() not in server.redis().hkeys(*server.redis().keys(f"*{collection}*sums*"))
    client.configure(inbox=True)
    client.classify(photo(4))
    client.delete_collection(collection)
    assert held() == "[]"
    assert collection not in [each.name for each in client.collections()]
    with pytest.raises(NothingTaught):
        client.classify(photo(2))


def test_a_recreated_collection_knows_nothing_of_the_old_one(server, client, collection):
    for label in ("old", "new"):
        client.teach(label, photos(1))
        assert {client.classify(photo(1, 9)).label for _ in range(4)} == {label}
        client.delete_collection(collection)


def test_collections_are_isolated(another, client, taught):
    other = another()
    other.teach("kind 1", photos(4))
    with pytest.raises(NotFound):
        other.delete_class(taught["kind 1"].id)
    with pytest.raises(NotFound):
        other.example_photo(taught["kind 1"].example_ids[0])
    assert client.classify(photo(4, 9)).label is None


def test_a_collection_can_keep_no_photos(client, taught):
    before = scores(client)
    assert client.configure(keep_photos=False).settings.keep_photos is False
    assert scores(client) == before
    added = client.teach("new", photos(4))
    with pytest.raises(NotFound, match="keep none"):
        client.example_photo(added.example_ids[0])
    with pytest.raises(InvalidInput, match="inbox"):
        client.configure(inbox=True)


def test_stored_copies_hold_no_camera_data(client):
    exif = Image.Exif()
    exif[0x010F] = "Telltale"
    exif.get_ifd(0x8825)[2] = (52.0, 31.0, 0.0)
    original = encoded(picture(1).resize((1200, 900)), "JPEG", exif=exif, comment="Telltale", xmp=b"Telltale")
    stored = client.example_photo(client.teach("a", [original]).example_ids[0])
    assert b"Telltale" not in stored
    assert not Image.open(io.BytesIO(stored)).getexif()
    assert Image.open(io.BytesIO(stored)).size == (517, 388)


def test_the_report_finds_a_planted_photo_and_a_planted_class(client):
    for kind in range(1, 7):
        client.teach(f"kind {kind}", photos(kind, 8))
    planted = client.teach("kind 1", [photo(2, 50)])
    client.teach("twin", photos(3, 8, start=20))
    report = client.report()
    assert [(s.example.id, s.looks_like.label) for s in report.suspects] == [(planted.example_ids[0], "kind 2")]
    assert [{pair.first.label, pair.second.label} for pair in report.duplicate_classes] == [{"kind 3", "twin"}]


def test_the_report_lists_a_photo_under_two_labels_once_and_advises_no_merge(client, taught):
    client.teach("kind 2", [photo(1, 0)])
    report = client.report()
    assert (len(report.shared_photos), report.suspects, report.duplicate_classes) == (1, [], [])


def test_the_report_names_the_cure_for_classes_that_the_extractor_cannot_tell_apart(client):
    client.teach("left", photos(1, 20))
    assert client.report().accuracy is None and "second class" in client.report().advice[0]
    client.teach("right", [ImageOps.mirror(picture(1, shot)) for shot in range(20, 40)])
    (advice,) = client.report().advice
    assert "'left' from 'right'" in advice and "newkind train" in advice


def test_the_report_gives_no_accuracy_for_one_burst_a_class(client):
    for kind in range(1, 5):
        scene = Image.fromarray(np.random.default_rng(kind).integers(0, 255, (16, 16, 3), np.uint8))
        frames = [scene.resize((64, 64)) for _ in range(5)]
        for shot, frame in enumerate(frames):
            frame.paste(picture(10 * kind + shot).resize((22, 40)), (10 * shot, 0))
        client.teach(f"kind {kind}", frames)
    report = client.report()
    assert report.accuracy is None and "other times" in report.advice[0]


def test_the_inbox_is_off_by_default_then_bounded_and_grouped(client, taught):
    client.classify(photo(4))
    assert client.inbox() == []
    client.configure(inbox=True, inbox_size=7)
    for query in [*photos(5, 4), photo(1, 0), *photos(4, 4), photo(4, 0)]:
        client.classify(query)
    new_product, other = client.inbox()
    assert (len(new_product), len(other)) == (4, 3)
    assert client.inbox_photo(other[0].id).startswith(b"\xff\xd8")
    client.teach_from_inbox("new", [each.id for each in new_product])
    assert client.classify(photo(4, 1)).label == "new"
    assert client.teach("new", photos(4, 4)).added == 0
    client.dismiss_from_inbox([other[0].id])
    assert client.inbox() == [other[1:]]
    client.configure(inbox=False)
    client.configure(inbox=True)
    assert client.inbox() == []


def test_fewer_inbox_days_apply_to_the_photos_already_kept(client, taught):
    client.configure(inbox=True)
    client.classify(photo(4))
    (((before,),), _, ((after,),)) = client.inbox(), client.configure(inbox_days=1), client.inbox()
    assert before.expires - after.expires == pytest.approx(6 * 86400)
    client.configure(inbox_days=1e-9)
    assert client.inbox() == []


def test_photos_that_are_not_to_be_kept_leave_redis(server, client, collection, taught):
    def held(pattern):
        return server.redis().keys(f"*{collection}*{pattern}*")

    client.configure(inbox=True)
    client.classify(photo(4))
    assert [server.redis().ttl(key) > 6 * 86400 for key in held("inbox:")] == [True]
    client.configure(inbox=False, keep_photos=False)
    client.teach("new", photos(5))
    client.classify(photo(4))
    assert held("inbox") == held("photo") == []


def test_a_correction_moves_a_photo_from_its_wrong_label_in_one_step(client, taught):
    before = scores(client)
    wrong = client.teach("kind 2", [photo(1, 50)])
    for label in (None, "kind 1", "kind 1"):
        right = (
            client.teach(label, [photo(1, 50)], move=True)
            if label
            else client.teach_none_of_these([photo(1, 50)], move=True)
        )
        assert (right.example_ids, right.warnings) == (wrong.example_ids, [])
    assert [each.examples for each in client.classes()] == [6, 5, 5]
    client.delete_example(wrong.example_ids[0])
    assert scores(client) == before


def test_a_files_name_comes_back_as_it_was(client, tmp_path):
    (path := tmp_path / '12" pizza, 50% größer.png').write_bytes(photo(1))
    client.teach("pizza", [path])
    assert [each.name for each in client.examples()] == [path.name]
