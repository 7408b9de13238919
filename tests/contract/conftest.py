"""Every test in this folder runs on both engines."""

import pytest


@pytest.fixture(params=["local_server", "torchserve_server"])
def server(request):
    return request.getfixturevalue(request.param)
