"""What a caller needs who decides on an earlier look, while others change the collection."""

import io

import pytest
from PIL import Image

from tests.tiny import encoded, form, photo, photos, picture


def test_settings_are_changed_and_deleted_only_at_the_revision_that_the_caller_saw(client, http, collection, taught):
    path = f"/v1/collections/{collection}"
    seen = http.get(path).headers["etag"]
    client.teach("kind 1", [photo(1, 50)])
    saved = http.patch(path, json={"answer_rate": 0.8}, headers={"If-Match": f'"other", W/{seen}'})
    assert saved.headers["etag"] == http.get(path).headers["etag"] != seen
    for method, body in [("PATCH", {"keep_photos": False}), ("DELETE", None)]:
        reply = http.request(method, path, json=body, headers={"If-Match": seen})
        assert (reply.status_code, reply.json()["error"]["code"]) == (412, "stale")
    assert client.get_collection().settings.keep_photos and collection in [each.name for each in client.collections()]
    assert http.delete(path, headers={"If-Match": "*"}).status_code == 204


def test_a_class_is_changed_and_deleted_only_at_the_revision_that_the_caller_saw(client, http, taught):
    path = f"/v1/classes/{taught['kind 1'].id}"
    seen = {"If-Match": http.get(path).headers["etag"]}
    saved = http.patch(path, content='{"metadata": {"price": 2.0}}', headers=seen)
    assert http.patch(path, json={"metadata": {}}, headers=seen).status_code == 412
    assert http.delete(path, headers=seen).status_code == 412
    assert '"price":2.0' in http.get(path).text
    assert http.delete(path, headers={"If-Match": saved.headers["etag"]}).status_code == 204


def test_teaching_can_be_held_to_a_class_or_a_collection_that_still_exists(client, http, collection, taught):
    def teach(path, create=True, **fields):
        query = {"collection": collection, "create": create}
        return http.post(path, params=query, data=fields, files=form(photo(1, 50)))

    first = taught["kind 1"].id
    client.update_class(first, label="renamed")
    assert teach("/v1/classes", class_id=first).json()["label"] == "renamed"
    assert teach("/v1/classes", class_id=first, label="both").status_code == 400
    (left,) = teach("/v1/classes", class_id="none", move="true").json()["moved_from"]
    assert (left["id"], left["examples"], client.get_collection().none_of_these) == (first, 5, 1)
    client.delete_class(first)
    assert teach("/v1/classes", class_id=first).status_code == 404
    client.delete_collection(collection)
    assert teach("/v1/classes", False, label="a").status_code == teach("/v1/none-of-these", False).status_code == 404
    assert collection not in [each.name for each in client.collections()]


def test_the_inbox_names_its_guess_as_the_class_is_called_now(client, http, taught):
    client.configure(inbox=True)
    client.classify_many(photos(7, 2))
    guessed = client.inbox()[0][0]
    client.update_class(guessed.guess_id, label="renamed")
    assert client.inbox()[0][0].guess == "renamed"
    assert http.post("/v1/inbox/teach", json={"ids": [guessed.id]}).status_code == 400
    lesson = {"ids": [guessed.id], "class_id": guessed.guess_id}
    assert http.post("/v1/inbox/teach", json=lesson).json()["examples"] == 6
    client.delete_class(guessed.guess_id)
    assert client.inbox()[0][0].guess_id is None


def test_an_example_moves_to_a_new_label_and_is_no_suspect_once_confirmed(client, another, http, tmp_path):
    for kind in range(1, 7):
        client.teach(f"kind {kind}", photos(kind, 8))
    planted = client.teach("kind 1", [photo(2, 50)])
    path = f"/v1/examples/{planted.example_ids[0]}"
    assert len(client.report().suspects) == 1
    assert http.patch(path, json={"class_id": planted.id, "confirmed": True}).json()["confirmed"]
    client.export(tmp_path / "export.zip")
    (copy := another()).import_(tmp_path / "export.zip")
    assert client.report().suspects == copy.report().suspects == []
    assert not http.patch(path, json={"label": "new"}).json()["confirmed"]
    assert (client.find_class("new").examples, client.find_class("kind 1").examples) == (1, 8)
    assert http.patch(path, json={}).status_code == 400


@pytest.mark.parametrize(("search", "label"), [("creme", "Crème fraîche"), ("juice APPLE", "Apple Juice")])
def test_a_search_ignores_accents_and_the_order_of_words(client, search, label):
    for each in ("Crème fraîche", "Apple Juice", "Apple"):
        client.teach(each, [photo(1)])
    assert [each.label for each in client.classes(search=search)] == [label]


def test_a_preview_is_upright_and_no_larger_than_asked(http):
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = encoded(picture(1).resize((400, 200)), "WEBP", exif=exif)
    assert Image.open(io.BytesIO(http.post("/v1/preview", params={"side": 100}, content=turned).content)).size == (
        100,
        200,
    )
    assert http.post("/v1/preview", content=b"no photo").json()["error"]["code"] == "bad_image"
    assert http.post("/v1/preview", files=form(*photos(1, 2))).status_code == 400
