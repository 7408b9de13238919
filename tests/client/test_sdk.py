import asyncio
import io
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image

import newkind
from newkind import AsyncClient, BadImage, Client, InvalidInput, NewkindError, Unavailable
from tests.servers import free_port
from tests.tiny import encoded, photo, photos, picture


def test_every_kind_of_photo_gives_the_same_result(client, taught, tmp_path):
    (path := tmp_path / "é.png").write_bytes(photo(1, 9))
    exif = Image.Exif()
    exif[0x0112] = 6
    lying = Image.open(io.BytesIO(encoded(picture(1, 9).transpose(Image.Transpose.ROTATE_90), exif=exif)))
    expected = client.classify(photo(1, 9))
    with path.open("rb") as file:
        kinds = [path, str(path), file, file, io.BytesIO(photo(1, 9)), picture(1, 9), lying, np.asarray(picture(1, 9))]
        assert [client.classify(each) for each in kinds] == [expected] * len(kinds)


def test_one_photo_or_a_stack_of_arrays_can_be_taught(client):
    stack = np.stack([picture(1, shot) for shot in range(3)])
    assert [client.teach("a", each).added for each in (stack[0], stack, photo(2), iter(photos(3)))] == [1, 2, 1, 5]


@pytest.mark.parametrize(
    ("bad", "advice"), [(np.zeros((8, 8, 3)), "uint8"), (io.StringIO("x"), '"rb"'), (7, "path"), ([b"", b""], "many")]
)
def test_what_is_not_a_photo_is_explained(client, bad, advice):
    with pytest.raises(InvalidInput, match=advice):
        client.classify(bad)


def test_many_photos_keep_their_order_around_bad_ones(client, taught, tmp_path):
    queries = [tmp_path / "absent.jpg", *[photo(n % 3 + 1, n % 5) for n in range(32)], b"junk"]
    first, *answered, last = client.classify_many(queries)
    assert [result.label for result in answered] == [f"kind {n % 3 + 1}" for n in range(32)]
    assert (type(first), type(last)) == (BadImage, BadImage)
    assert "absent.jpg" in first.message
    assert "photo 34" in last.message


def test_more_photos_than_a_request_holds_are_all_taught(client):
    taught = client.teach("many", photos(1, 300))
    assert (taught.examples, taught.added, len(set(taught.example_ids))) == (300, 300, 300)


def test_the_async_client_does_all_that_the_sync_one_does(server, collection, tmp_path):
    async def use():
        async with AsyncClient(server.url, collection=collection) as client:
            await asyncio.gather(client.teach("a", photos(1)), client.teach("b", photos(2)))
            await client.export(tmp_path / "export.zip")
            await client.import_(tmp_path / "export.zip", replace=True)
            with pytest.raises(BadImage):
                await client.classify(b"junk")
            return (await client.classify(photo(2, 9))).label

    assert asyncio.run(use()) == "b"
    assert [name for name in dir(AsyncClient) if name[0] != "_"] == [name for name in dir(Client) if name[0] != "_"]


def test_all_errors_are_in_one_tree():
    errors = [value for value in vars(newkind).values() if isinstance(value, type) and issubclass(value, Exception)]
    assert all(type(NewkindError.from_code(error.code, "")) is error for error in errors)
    with pytest.raises(Unavailable, match="newkind serve"):
        Client(f"http://127.0.0.1:{free_port()}", retries=1).classes()
    with pytest.raises(InvalidInput, match="http://"):
        Client("localhost:8080")


@pytest.fixture
def scripted():
    """A server that answers with the statuses in `script`, and notes when it was asked. 0 is no answer at all."""
    script, asked, over = [], [], threading.Event()

    class Scripted(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(time.monotonic())
            if not (status := script.pop(0)):
                over.wait()
                return
            self.send_response(status)
            self.send_header("Retry-After", "1" if status == 429 else "0")
            self.end_headers()
            self.wfile.write(json.dumps({"classes": []}).encode())

        do_DELETE = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}", script, asked
        over.set()
        server.shutdown()


def test_a_retry_waits_as_long_as_the_server_asks(scripted):
    url, script, asked = scripted
    script += [429, 503, 200]
    assert Client(url).classes() == []
    assert asked[1] - asked[0] >= 1


def test_a_request_that_may_have_been_carried_out_is_not_repeated(scripted):
    url, script, _ = scripted
    script += [503, 200]
    with pytest.raises(Unavailable):
        Client(url).delete_class("a")
    assert script == [200]


def test_a_silent_server_times_out(scripted):
    url, script, _ = scripted
    script += [0]
    with pytest.raises(Unavailable, match="in time"):
        Client(url, timeout=0.2).classes()
