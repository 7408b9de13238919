import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newkind import BadArchive, Conflict, NewerFormat
from tests.tiny import photo, photos, scores


@pytest.fixture(scope="module")
def exported(local_server, tmp_path_factory):
    client, path = local_server.client(), tmp_path_factory.mktemp("export") / "export.zip"
    client.teach("可乐 1/2", photos(1), metadata={"sku": "007"}, boxes=[(0, 0, 0.9, 1), *[None] * 4])
    client.teach("=1+1", photos(2))
    client.teach_none_of_these(photos(3, 2))
    client.configure(answer_rate=0.9)
    client.export(path)
    return client, path


def rewritten(source, target, name, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return target


def test_an_import_gives_the_same_collection_on_another_server(exported, torchserve_server):
    (original, path), copy = exported, torchserve_server.client()
    assert copy.import_(path).settings == original.get_collection().settings
    assert scores(copy) == scores(original)
    assert (copy.classes(), copy.examples()) == (original.classes(), original.examples())
    assert all(copy.example_photo(each.id) == original.example_photo(each.id) for each in copy.examples())
    assert copy.teach("=1+1", photos(2)).added == 0
    redis = torchserve_server.redis()
    assert {redis.ttl(key) for key in redis.keys(f"*{copy.get_collection().name}*")} == {-1}


def test_an_import_overwrites_only_when_asked(exported, server, client, collection, taught):
    (original, path), before = exported, scores(client)
    with pytest.raises(Conflict, match="replace"):
        client.import_(path)
    assert scores(client) == before
    client.import_(path, replace=True)
    assert scores(client) == scores(original)
    assert len(server.redis().keys(f"*{collection}*photo:*")) == 12


@settings(max_examples=30)
@given(place=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_a_damaged_archive_changes_nothing_or_loses_nothing(exported, local_server, place, cut):
    (original, path), client = exported, local_server.client()
    data = bytearray(path.read_bytes())
    data[int(place * len(data))] ^= 0xFF
    path.with_name("damaged").write_bytes(data[: int(place * len(data))] if cut else data)
    client.teach("kept", [photo(5)])
    keys = set(local_server.redis().keys())
    try:
        client.import_(path.with_name("damaged"), replace=True)
    except BadArchive:
        assert set(local_server.redis().keys()) == keys
        assert [each.label for each in client.classes()] == ["kept"]
    else:  # The byte was one that carries no content, such as a ZIP timestamp.
        assert not cut
        assert (scores(client), client.examples()) == (scores(original), original.examples())


@pytest.mark.parametrize(
    ("name", "change", "error"),
    [
        ("newkind.json", lambda text: json.dumps({"format": 2}), NewerFormat),
        ("newkind.json", lambda text: text.replace(b": 48", b": 24"), BadArchive),
        ("examples.jsonl", lambda text: text * 2, BadArchive),
        ("classes.jsonl", lambda text: text.splitlines()[0], BadArchive),
    ],
)
def test_an_archive_that_does_not_add_up_is_refused(
    exported, server, client, collection, tmp_path, name, change, error
):
    with pytest.raises(error):
        client.import_(rewritten(exported[1], tmp_path / "changed.zip", name, change))
    assert server.redis().keys(f"*{collection}*") == []
