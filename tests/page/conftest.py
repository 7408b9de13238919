"""PAGE_TEST_ENGINE=torchserve runs these tests on that engine."""

import os

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser import chromium
from tests.page.visitor import ON_CAMERA, SHOP, Visitor
from tests.tiny import encoded, picture

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def engine():
    return os.environ.get("PAGE_TEST_ENGINE", "local")


@pytest.fixture
def server(request, engine):
    return request.getfixturevalue(f"{engine}_server")


# Not for the whole run: while Playwright is open its event loop is running, and asyncio.run fails in other tests.
@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    film = tmp_path_factory.mktemp("camera") / "film.mjpeg"
    film.write_bytes(b"".join(encoded(picture(ON_CAMERA, shot).resize((160, 160)), "JPEG") for shot in range(5)))
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={film}",
        f"--host-resolver-rules=MAP {SHOP} 127.0.0.1",
        # An emulated GPU would cost more than the tests themselves.
        "--disable-gpu",
        "--disable-software-rasterizer",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium(), args=flags)


@pytest.fixture
def visitor(browser, server, collection):
    """Fails the test on any script error, policy violation or refused request that it did not announce."""
    with browser.new_context(viewport={"width": 1000, "height": 700}, ignore_https_errors=True) as context:
        visitor = Visitor(context.new_page(), server.url, collection)
        yield visitor
        assert visitor.complaints() == []
