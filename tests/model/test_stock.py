"""Stock extractors, from the hub to a bundle."""

import hashlib
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from newkind.errors import CannotStart, InvalidInput
from newkind.model.bundle import GRAPH, Bundle
from newkind.model.extractor import hub, probes, stock
from newkind.model.extractor.extractor import Extractor

PUBLISHED = np.random.default_rng(0).bytes(900_000)
WANTED = PUBLISHED[:100] + PUBLISHED[600_000:]
SOURCE = hub.Source("a/b", "c", "MIT", len(PUBLISHED), hashlib.sha256(WANTED).hexdigest(), range(100, 600_000))


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/a/b/resolve/c/model.safetensors":
            return self.send_error(404)
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        body = PUBLISHED[first : last + 1] if self.server.ranges else PUBLISHED
        self.send_response(206 if self.server.ranges else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.server.sent += len(body := body[: self.server.drops_after])
        self.wfile.write(body)
        return None

    def log_message(self, *_):
        pass


@pytest.fixture
def fresh_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NEWKIND_CACHE_DIR", str(tmp_path))
    return tmp_path


@pytest.fixture
def mirror(fresh_cache, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.ranges, server.sent, server.drops_after = True, 0, None
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


def test_only_the_wanted_bytes_are_fetched_and_once_however_many_ask(mirror):
    with ThreadPoolExecutor(4) as pool:
        assert {path.read_bytes() for path in pool.map(lambda _: SOURCE.file(), range(4))} == {WANTED}
    assert mirror.sent == len(WANTED)


def test_a_mirror_that_knows_no_ranges_will_do(mirror):
    mirror.ranges = False
    assert SOURCE.file().read_bytes() == WANTED


def test_a_dropped_download_goes_on_where_it_was_in_the_same_run_and_the_next(mirror):
    mirror.drops_after = 60_000
    with pytest.raises(CannotStart, match="Cannot download a/b"):
        SOURCE.file()
    assert SOURCE.file().read_bytes() == WANTED
    assert mirror.sent == len(WANTED)


def test_damaged_weights_are_fetched_again_and_wrong_ones_never_used(mirror):
    path = SOURCE.file()
    path.write_bytes(b"damaged")
    path.with_suffix(".partial").write_bytes(b"not the first bytes")
    assert SOURCE.file().read_bytes() == WANTED
    with pytest.raises(CannotStart, match="wrong SHA-256"):
        replace(SOURCE, sha256="0" * 64).file()


def test_without_the_weights_the_first_start_says_why(mirror, monkeypatch):
    with pytest.raises(CannotStart, match=r"Cannot download timm/vit_small.*status 404"):
        stock.prepare("dinov2-small")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(CannotStart, match="HF_HUB_OFFLINE"):
        SOURCE.file()
    assert stock.cached("dinov2-small") is None


def test_identities_are_pinned_as_stored_collections_depend_on_them():
    assert {name: manifest.identity for name, manifest in stock.manifests().items()} == {
        "siglip2-dinov2": "0c83ecb79c56d30d",
        "dinov2-small": "664d6d303886705e",
        "dinov2-small-182": "a77913fa175a8388",
        "dinov2-base": "864fd70d9a413d87",
        "resnet18": "77c8b9312707fc4e",
    }


def test_a_damaged_stock_bundle_is_made_again_once_for_all_who_ask(fresh_cache, capfd):
    manifest = stock.manifests()["resnet18"]
    folder, partial = fresh_cache / "extractors" / "resnet18", fresh_cache / "extractors" / ".resnet18.partial"
    for half_made in (folder, partial):
        half_made.mkdir(parents=True)
        (half_made / GRAPH).write_bytes(b"the first half")
    Bundle.seal(folder, manifest)
    (folder / GRAPH).write_bytes(b"damaged")

    with ThreadPoolExecutor(3) as pool:
        bundles = list(pool.map(stock.prepare, ["resnet18"] * 3))
    out, err = capfd.readouterr()
    assert (out, err.count("Fetching resnet18")) == ("", 1)
    assert bundles == [stock.cached("resnet18")] * 3
    assert bundles[0].identity == manifest.identity
    assert not partial.exists()
    assert Extractor(bundles[0], device="cpu").embed(probes.pictures(224, range(1))).shape == (1, 512)


def test_a_bundle_for_another_machine_is_made_without_torch(tmp_path):
    script = (
        "import runpy, sys; sys.modules['torch'] = None; runpy.run_module('newkind.training.stock', {}, '__main__')"
    )
    subprocess.run([sys.executable, "-P", "-c", script, "resnet18", tmp_path], check=True)
    assert Bundle.open(tmp_path).verify().identity == stock.manifests()["resnet18"].identity


def test_a_folder_that_holds_something_else_is_not_overwritten(tiny):
    with pytest.raises(InvalidInput, match="another extractor"):
        stock.build("resnet18", tiny.folder)
    tiny.verify()


def test_an_unknown_stock_name_lists_the_known_ones():
    with pytest.raises(InvalidInput, match="dinov2-base"):
        stock.prepare("../elsewhere")
