import os

import pytest

from tests.viewer import driver


@pytest.fixture(autouse=True)
def own_state(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))


@pytest.fixture(scope="module")
def browser():
    """Chromium or, with PRIORY_BROWSER=firefox, Firefox."""
    is_firefox = os.environ.get("PRIORY_BROWSER") == "firefox"
    if not (driver.FIREFOX if is_firefox else driver.CHROMIUM):
        pytest.skip("needs the browser on the PATH")
    with driver.firefox() if is_firefox else driver.chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens pages, none of which may raise an error or load anything from elsewhere."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.set_default_timeout(20_000)
    own = ("http://127.0.0.1:", "http://localhost:", "blob:", "data:")
    page.on("pageerror", lambda fault: faults.append(fault))
    # A test may stop the server under the page.
    page.on("console", lambda message: "net::ERR_" in message.text or faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))

    def open_page(address):
        page.goto(address)
        return driver.settled(page)

    yield open_page
    page.close()
    assert not faults
