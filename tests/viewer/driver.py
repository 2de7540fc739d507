"""The page's server in a process of its own, and a headless browser to look at it."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
_STATE = tempfile.TemporaryDirectory(prefix="priory-state-")


@contextmanager
def serving(model, *options, command="view", folder=None):
    """The address of the page."""
    words = [command, *([str(model)] if model else []), "--no-browser", *map(str, options)]
    with subprocess.Popen(
        [sys.executable, "-m", "priory", *words],
        stdout=subprocess.PIPE,
        text=True,
        cwd=folder,
        env=os.environ | {"XDG_STATE_HOME": _STATE.name},
    ) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, f"priory {command} did not start"
            yield address
        finally:
            process.kill()


@contextmanager
def hosting(folder):
    """The address of another site on this machine, as a notebook's is."""
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://localhost:{server.server_port}/"
        finally:
            server.shutdown()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@contextmanager
def firefox():
    """An ordinary Firefox, through WebDriver BiDi."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.firefox.launch(channel="moz-firefox", executable_path=FIREFOX)


def settled(page):
    """Wait until the bars show the findings."""
    page.wait_for_selector('#canvas[aria-busy="false"]')
    return page


def card(page, name):
    return page.locator(f'.node[data-name="{name}"]')


def row(page, name, state):
    return card(page, name).locator(f'.row[data-state="{state}"]')


def find(page, text):
    page.locator("#search").fill(text)
    page.keyboard.press("Enter")
