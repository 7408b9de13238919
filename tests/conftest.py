import os
import uuid

import httpx
import pytest
from hypothesis import HealthCheck, settings

from newkind import Client
from tests.servers import Server
from tests.tiny import photos, tiny_bundle

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("NEWKIND_") and name != "NEWKIND_CACHE_DIR"]:
    del os.environ[name]


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return tiny_bundle(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def other_tiny(tmp_path_factory):
    return tiny_bundle(tmp_path_factory.mktemp("other-tiny"), seed=1)


@pytest.fixture(scope="session")
def local_server(tmp_path_factory, tiny):
    with Server(tmp_path_factory.mktemp("local"), "--model", tiny.folder, "--engine", "local") as server:
        yield server


@pytest.fixture(scope="session")
def torchserve_server(tmp_path_factory, tiny):
    with Server(tmp_path_factory.mktemp("torchserve"), "--model", tiny.folder, "--engine", "torchserve") as server:
        yield server


@pytest.fixture
def server(local_server):
    """The contract tests override it, to run on both engines."""
    return local_server


@pytest.fixture
def collection():
    return f"test-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def client(server, collection):
    with Client(server.url, collection=collection, retries=0) as client:
        yield client


@pytest.fixture
def http(server, collection):
    with httpx.Client(base_url=server.url, params={"collection": collection}, timeout=120) as http:
        yield http


@pytest.fixture
def taught(client):
    """Three classes of five photos, by label. Class `kind N` holds `photos(N)`."""
    return {f"kind {kind}": client.teach(f"kind {kind}", photos(kind)) for kind in (1, 2, 3)}
