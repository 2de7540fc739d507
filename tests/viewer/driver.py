"""`priory view` in a process of its own, and headless Chromium to look at it."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def serving(model, *options):
    """The address of the page."""
    command = [sys.executable, "-m", "priory", "view", str(model), "--no-browser", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, "priory view did not start"
            yield address
        finally:
            process.terminate()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


def settled(page):
    """Wait until the bars show the findings."""
    page.wait_for_selector('#canvas[aria-busy="false"]')
    return page


def row(page, name, state):
    return page.locator(f'.node[data-name="{name}"] .row[data-state="{state}"]')


def find(page, text):
    page.keyboard.press("/")
    page.keyboard.type(text)
    page.keyboard.press("Enter")
