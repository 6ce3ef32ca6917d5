import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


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
def page(browser):
    """A tab that fails its test on a script error, on injected markup, or on a request to anywhere else."""
    tab = browser.new_page(viewport={"width": 1280, "height": 800})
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
