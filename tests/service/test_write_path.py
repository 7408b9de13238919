"""Long writes beside short ones, and writes whose caller has gone."""

import httpx
import pytest

from newkind.store.redis.layout import Layout
from tests.servers import eventually
from tests.synthetic import synthetic
from tests.tiny import form, photo, photos, scores
from tests.traffic import UNHARMED, Traffic


@pytest.fixture(params=["local_server", "torchserve_server"])
def server(request):
    return request.getfixturevalue(request.param)


def test_long_writes_end_under_steady_traffic(client, tiny, tmp_path):
    client.import_(synthetic(tmp_path / "large.zip", tiny, {"a": 2000, "b": 2000}))
    client.configure(inbox=True)
    with Traffic(client) as traffic:
        traffic.await_writes()
        assert client.merge_class(client.find_class("a").id, into=client.find_class("b").id).examples == 4000
        client.delete_class(client.find_class("b").id)
        traffic.await_writes()
    assert traffic.audit() == UNHARMED
    assert traffic.outcomes["unavailable"] == 0


def test_neither_the_inbox_nor_a_dismissal_changes_the_collections_version(server, client, collection, taught):
    client.configure(inbox=True)
    before = server.redis().hget(Layout(collection).state, "version")
    client.classify(photo(4))
    client.dismiss_from_inbox([client.inbox()[0][0].id])
    assert server.redis().hget(Layout(collection).state, "version") == before


def test_a_write_whose_caller_has_left_is_dropped(server, client, http, collection, taught):
    before, turn = scores(client), Layout(collection).turn
    requests = {
        "DELETE /v1/classes/{id}": ("DELETE", f"/v1/classes/{taught['kind 1'].id}", {}),
        "POST /v1/classes": ("POST", "/v1/classes", {"data": {"label": "late"}, "files": form(*photos(4))}),
    }
    server.redis().hset(turn, "holder", "a slow writer")
    for route, (method, path, body) in requests.items():
        dropped = f'newkind_requests_total{{route="{route}",status="499"}}'
        count = server.metric(dropped)
        with pytest.raises(httpx.ReadTimeout):
            http.request(method, path, timeout=0.5, **body)
        eventually(lambda dropped=dropped, count=count: server.metric(dropped) > count, 20)
    server.redis().delete(turn)
    assert scores(client) == before


def test_a_writer_that_died_holds_up_the_others_only_until_its_turn_expires(server, client, collection, taught):
    server.redis().hset(Layout(collection).turn, "holder", "a dead writer")
    server.redis().pexpire(Layout(collection).turn, 300)
    assert client.teach("next", photos(4)).added == 5
