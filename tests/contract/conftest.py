"""Every test in this folder runs on both engines and, unless it needs a server, on a Classifier too."""

import pytest

from newkind import Classifier


def pytest_generate_tests(metafunc):
    in_process = [] if "server" in metafunc.fixturenames else ["classifier"]
    metafunc.parametrize("engine", ["local_server", "torchserve_server", *in_process])


@pytest.fixture
def server(request, engine):
    return request.getfixturevalue(engine)


@pytest.fixture
def another(request, engine, tiny):
    """Gives a new, empty collection."""
    if engine == "classifier":
        return lambda name=None: Classifier(tiny.folder)
    return lambda name=None: request.getfixturevalue(engine).client(name, retries=0)


@pytest.fixture
def client(another, collection):
    return another(collection)
