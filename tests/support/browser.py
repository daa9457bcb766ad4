"""Real Chromium, which can reach nothing but 127.0.0.1, and the console's pages."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

PAGES = "/ /history /quarantine /learning /learning/examples /learning/preferences /senders /scan".split()
FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


@contextmanager
def chromium():
    program = shutil.which("chromium") or pytest.skip("needs chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=FLAGS) as browser,
    ):
        yield browser
