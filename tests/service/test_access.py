import re

import httpx
import pytest
import redis

from newkind import Forbidden, NothingTaught, Unauthorized
from tests.servers import Server, own_redis
from tests.tiny import form, photo, photos

PASSWORD = "correct-horse"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, tiny):
    """A server that needs keys, its first admin key, and its Redis."""
    folder = tmp_path_factory.mktemp("guarded")
    with own_redis(folder / "redis", "--requirepass", PASSWORD) as (port, _):
        url = f"redis://:{PASSWORD}@127.0.0.1:{port}"
        with Server(folder, "--model", tiny.folder, "--host", "0.0.0.0", "--redis-url", url, "--workers", 1) as server:
            yield server, re.search(r"nk_\S+", server.output)[0], redis.Redis.from_url(url)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.com"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "example.com", "Origin": "http://example.com"},
        {"Host": "localhost.example.com"},
        {"X-Forwarded-For": "192.0.2.1"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_another_website_can_neither_read_nor_change(http, client, headers):
    assert http.get("/v1/classes", headers=headers).status_code == 403
    reply = http.post("/v1/classes", headers=headers, data={"label": "a"}, files=form(photo(1)))
    assert (reply.status_code, client.classes()) == (403, [])
    assert "access-control-allow-origin" not in reply.headers


def test_the_servers_own_page_may(server, http):
    assert http.get("/v1/classes", headers={"Origin": server.url, "Sec-Fetch-Site": "same-origin"}).status_code == 200


def test_off_loopback_every_route_but_health_needs_a_key(guarded):
    server, _, _ = guarded
    with httpx.Client(base_url=server.url) as http:
        paths = http.get("/openapi.json").json()["paths"]
        statuses = {
            (method, path): http.request(method, re.sub(r"\{\w+\}", "x", path)).status_code
            for path in paths
            for method in paths[path]
        }
    assert {path for (_, path), status in statuses.items() if status != 401} == {"/healthz", "/readyz"}
    with pytest.raises(Unauthorized):
        server.client(key="nk_guess").classes()


def test_a_role_allows_only_its_own_work(guarded, tmp_path):
    server, first, _ = guarded
    admin = server.client("roles", key=first)
    example = admin.teach("a", photos(1)).example_ids[0]
    work = {
        "classify": [lambda c: c.classify(photo(1)), lambda c: c.classes()],
        "teach": [lambda c: c.teach("b", photos(2)), lambda c: c.example_photo(example), lambda c: c.inbox()],
        "admin": [lambda c: c.configure(inbox=True), lambda c: c.export(tmp_path / "e"), lambda c: c.keys()],
    }
    for rank, role in enumerate(work):
        client = server.client("roles", key=admin.create_key(role).key)
        for needed, calls in enumerate(work.values()):
            for call in calls:
                if needed <= rank:
                    call(client)
                else:
                    with pytest.raises(Forbidden):
                        call(client)


def test_a_limited_key_stays_in_its_collections_until_it_is_revoked(guarded, other_tiny):
    server, first, _ = guarded
    admin = server.client("theirs", key=first)
    admin.teach("a", photos(1))
    created = admin.create_key("admin", collections=["ours"])
    ours, theirs = server.client("ours", key=created.key), server.client("theirs", key=created.key)
    ours.teach("a", photos(1))
    assert [each.name for each in ours.collections()] == ["ours"]
    current = httpx.get(f"{server.url}/v1/keys/current", headers={"Authorization": f"Bearer {created.key}"})
    assert current.json() == created.model_dump(exclude={"key"})
    for call in [
        theirs.classes,
        theirs.get_collection,
        ours.keys,
        lambda: ours.delete_collection("theirs"),
        lambda: ours.create_key("admin"),
    ]:
        with pytest.raises(Forbidden):
            call()
    admin.add_extractor(other_tiny.folder)
    assert [each.name for each in ours.extractors()] == ["tiny-0"]
    assert httpx.get(f"{server.url}/metrics", headers={"Authorization": f"Bearer {created.key}"}).status_code == 403
    with pytest.raises(NothingTaught) as mistyped:
        server.client("unmade", key=admin.create_key("classify", collections=["unmade"]).key).classify(photo(1))
    assert "theirs" not in mistyped.value.message
    with pytest.raises(NothingTaught, match="exist: theirs"):
        server.client("thiers", key=first).classify(photo(1))
    admin.revoke_key(created.id)
    with pytest.raises(Unauthorized):
        ours.classes()


def test_no_secret_or_photo_reaches_redis_a_log_or_the_process_list(guarded):
    server, first, store = guarded
    server.client(key=first).teach("a", photos(1))
    httpx.get(f"{server.url}/v1/{first}?key={first}")
    listed = [*server.processes(), server.processes("api")[0].parent()]
    visible = server.log + repr([process.cmdline() for process in listed]) + repr(store.hgetall("newkind:keys"))
    assert [secret for secret in (first, PASSWORD, "PNG") if secret in visible] == []
