import os
import shutil
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.labelling import settle
from tests.web.pages import open_queue, serving, write_data

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# A busy machine only makes a test slower.
expect.set_options(timeout=30_000)


# For one module only: Playwright keeps an event loop running, in which `asyncio.run` fails.
@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("the pages are tested in Chromium, and none is on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser, request):
    """A tab that fails its test on a script error, on injected markup, or on a request to anywhere else."""
    tab = browser.new_page(viewport={"width": 1280, "height": 800}, **getattr(request, "param", {}))
    faults, addresses = [], []
    tab.on("pageerror", faults.append)
    tab.on(
        "console", lambda message: "Content Security Policy" in message.text and faults.append(message.text)
    )
    tab.on("request", lambda request: request.is_navigation_request() or addresses.append(request.url))
    yield tab
    own = ("data:", "blob:", *[tab.url] * tab.url.startswith("http"))
    assert not tab.locator("#injected").count()
    tab.close()
    assert not faults
    assert [address for address in addresses if not address.startswith(own)] == []


@pytest.fixture
def start(page, tmp_path):
    """Serve a queue, or tasks of the given qualities, to the page. Called again, it restarts the server."""
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    with ExitStack() as running:

        def start(tasks, **options):
            queue = open_queue(write_data(tmp_path, tasks, **options)) if isinstance(tasks, list) else tasks
            running.close()
            port = urlsplit(page.url).port
            url = running.enter_context(serving(queue, port or 0))
            if not port:
                page.goto(url)
                settle(page)
            return queue

        start.stop = running.close
        yield start
