import asyncio
import itertools
import resource
import socket
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import httpx
import pytest
from starlette.responses import StreamingResponse

from newkind import InvalidInput, TooLarge, limits
from newkind.server.api.metrics import Metrics
from newkind.server.api.middleware import Middleware
from newkind.settings import Settings
from tests.servers import Server, eventually
from tests.synthetic import LARGE_COPY, synthetic
from tests.tiny import declared_png, form, photo, photos


@pytest.fixture(scope="module")
def server(tmp_path_factory, tiny):
    """Its API and its worker may each grow by 100 MB at most."""
    with Server(
        tmp_path_factory.mktemp("limits"),
        "--model",
        tiny.folder,
        "--workers",
        1,
        "--queue",
        4,
        env={"MALLOC_ARENA_MAX": "1"},
    ) as server:
        for process in server.processes("api") + server.processes("worker") if sys.platform == "linux" else []:
            cap = process.memory_info().data + 100 * limits.MB
            process.rlimit(resource.RLIMIT_DATA, (cap, cap))
        yield server


def opened(server, headers: str) -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=20)
    connection.sendall(f"POST /v1/classify HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n\r\n".encode())
    return connection


@contextmanager
def busy(server, send):
    """The only worker is held up, with the request that `send` begins."""
    (worker,) = server.processes("worker")
    batches = server.metric("newkind_batch_photos_count")
    worker.suspend()
    try:
        send()
        eventually(lambda: server.metric("newkind_batch_photos_count") > batches)
        yield
    finally:
        worker.resume()


def test_a_small_file_that_declares_a_huge_picture_is_refused(client, taught):
    with pytest.raises(TooLarge, match="megapixels"):
        client.classify(declared_png(40_000, 40_000))


def test_a_declared_length_past_the_limit_is_refused_before_any_of_it_is_sent(server):
    with opened(server, f"Content-Length: {limits.REQUEST_BYTES + 1}") as connection:
        assert b" 413 " in connection.recv(999)


def test_a_chunked_upload_is_refused_at_the_limit(http):
    reply = http.post("/v1/classify", content=itertools.repeat(bytes(limits.MB), 4 * limits.REQUEST_BYTES // limits.MB))
    assert (reply.status_code, reply.json()["error"]["code"]) == (413, "too_large")
    reply = http.patch("/v1/classes/x", content=iter([b" " * limits.JSON_BYTES, b"{}"]))
    assert (reply.status_code, reply.json()["error"]["code"]) == (413, "too_large")


def test_photos_labels_and_metadata_have_limits(http, client):
    reply = http.post("/v1/classes", data={"label": "a"}, files=form(*[b"x"] * (limits.PHOTOS_PER_REQUEST + 1)))
    assert reply.status_code == 413
    reply = http.post("/v1/classes", data={"label": "a" * (limits.LABEL_CHARACTERS + 1)}, files=form(photo(1)))
    assert (reply.status_code, "limit" in reply.text) == (400, True)
    with pytest.raises(InvalidInput, match="limit"):
        client.teach("a", [photo(1)], metadata={"notes": "x" * limits.METADATA_BYTES})
    assert client.teach("é" * limits.LABEL_CHARACTERS, [photo(1)]).examples == 1


@pytest.mark.parametrize(
    "body",
    [
        '{"metadata": {"a": ' + "[" * 220 + "]" * 220 + "}}",
        '{"metadata": {"a": ' + "[" * 9999 + "]" * 9999 + "}}",
        '{"metadata": {"a": ' + "9" * 30 + "}}",
        '{"metadata": {"a": NaN}}',
        '{"metadata": {"\\ud800": 1}}',
        '{"label": "\\ud800"}',
        '{"\\ud800": 1}',
    ],
    ids=len,
)
def test_json_that_could_not_be_read_back_is_refused(http, client, taught, body):
    assert http.patch(f"/v1/classes/{taught['kind 1'].id}", content=body).status_code == 400
    assert http.post("/v1/inbox/dismiss", content='{"ids": ["\\ud800"]}').status_code == 400
    assert client.classify(photo(1, 9)).metadata == {}


def test_a_form_that_is_cut_off_teaches_nothing(http, client):
    request = http.build_request("POST", "/v1/classes", data={"label": "a"}, files=form(photo(1), photo(2)))
    body = request.read()
    cut = body[: body.rindex(b"Content-Disposition")]
    reply = http.post("/v1/classes", content=cut, headers={"Content-Type": request.headers["content-type"]})
    assert (reply.status_code, client.classes()) == (400, [])


def test_slow_uploaders_hold_up_no_one(server, client, taught):
    with ExitStack() as stalled:
        for _ in range(60):
            stalled.enter_context(opened(server, "Content-Length: 9999")).sendall(b"x")
        assert client.classify(photo(1, 9)).label == "kind 1"


def test_unfinished_forms_wait_on_disk(server, http, client, taught):
    request = http.build_request("POST", "/v1/classify", files=form(*[bytes(200_000)] * 255))
    body = request.read()
    with ExitStack() as stalled:
        for _ in range(4):
            headers = f"Content-Length: {len(body)}\r\nContent-Type: {request.headers['content-type']}"
            stalled.enter_context(opened(server, headers)).sendall(body[:-99])
        assert client.classify(photo(1, 9)).label == "kind 1"
    assert "MemoryError" not in server.log


def test_pixels_and_sides_are_refused_from_the_headers(http, taught):
    for files, advice in [([declared_png(60_000_000, 1)], "side"), ([declared_png(11_000, 11_000)] * 12, "together")]:
        reply = http.post("/v1/classify", files=form(*files))
        assert (reply.status_code, advice in reply.text) == (413, True), reply.text


def test_a_reply_that_would_be_huge_is_refused(http, client, tiny, tmp_path):
    counts = dict.fromkeys(map(str, range(200)), 1)
    client.import_(synthetic(tmp_path / "wordy.zip", tiny, counts, metadata={"notes": "x" * 16_000}))
    reply = http.post("/v1/classify", params={"top_k": 1000}, files=form(*photos(1, 18)))
    assert (reply.status_code, "Lower top_k" in reply.text) == (413, True)
    assert len(client.classify(photo(1), top_k=1000).candidates) == 200


def test_exports_that_no_one_reads_are_few_and_free_their_place_when_dropped(server, http, client, tiny, tmp_path):
    client.import_(synthetic(tmp_path / "large.zip", tiny, {"a": 300}, LARGE_COPY))
    with ExitStack() as unread:
        replies = [unread.enter_context(http.stream("GET", "/v1/export")) for _ in range(limits.EXPORTS_AT_ONCE + 1)]
        assert [reply.status_code for reply in replies] == [200] * limits.EXPORTS_AT_ONCE + [429]
    eventually(lambda: http.get("/v1/export").status_code == 200)


def test_a_reply_that_no_one_reads_is_broken_off(monkeypatch):
    monkeypatch.setattr(limits, "DOWNLOAD_IDLE_SECONDS", 0.05)
    scope = {
        "type": "http",
        "method": "GET",
        "path": "/v1/export",
        "headers": [(b"host", b"localhost")],
        "asgi": {"spec_version": "2.4"},
    }
    sent = []

    async def receive():
        return {"type": "http.request"}

    async def send(message):
        sent.append(message["type"])
        await asyncio.sleep(60 * ("body" in message))

    endless = Middleware(StreamingResponse(itertools.repeat(b"more")), Settings(), Metrics())
    asyncio.run(asyncio.wait_for(endless(scope, receive, send), 30))
    assert sent == ["http.response.start", "http.response.body"]


def test_overload_gets_429_with_retry_after(server, collection, taught):
    def send(_):
        return httpx.post(f"{server.url}/v1/classify", params={"collection": collection}, content=photo(1), timeout=60)

    with ThreadPoolExecutor(10) as pool:
        with busy(server, lambda: pool.submit(send, 0)):
            replies = as_completed([pool.submit(send, n) for n in range(9)])
            refused = [next(replies).result() for _ in range(5)]  # Four may wait.
        assert {(reply.status_code, reply.headers["retry-after"]) for reply in refused} == {(429, "2")}
        assert [reply.result().status_code for reply in replies] == [200] * 4


def test_requests_that_wait_travel_as_one_batch_and_each_gets_its_own_reply(server, collection, taught):
    server.client("other").teach("elsewhere", photos(2))
    requests = [
        ({"collection": collection, "top_k": 1}, photo(1, 9)),
        ({"collection": collection}, b"not a photo"),
        ({"collection": "untaught"}, photo(1, 9)),
        ({"collection": "other", "explain": True}, photo(2, 9)),
    ]

    def send(request):
        reply = httpx.post(f"{server.url}/v1/classify", params=request[0], content=request[1], timeout=60)
        return reply.status_code, reply.json()

    alone = list(map(send, requests))
    assert [status for status, _ in alone] == [200, 400, 409, 200]
    with ThreadPoolExecutor(5) as pool:
        with busy(server, lambda: pool.submit(send, requests[0])):
            batches, together = server.metric("newkind_batch_photos_count"), pool.map(send, requests)
            eventually(lambda: server.metric("newkind_queue_photos") == len(requests))
        assert list(together) == alone
    assert server.metric("newkind_batch_photos_count") == batches + 1
