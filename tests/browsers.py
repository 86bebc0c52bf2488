"""The system's Chromium, for the tests and the benchmark of the report."""

import os
import shutil
from contextlib import contextmanager

MISSING = "there is no Chromium on PATH (apt install chromium), or in WORMCAST_CHROMIUM"


def find_chromium():
    names = [os.environ.get("WORMCAST_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, filter(None, names))), None)


@contextmanager
def chromium():
    """Playwright's own flags keep it from calling out in the background."""
    from playwright.sync_api import sync_playwright

    path = find_chromium()
    assert path, MISSING
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        with playwright.chromium.launch(executable_path=path, args=flags) as browser:
            yield browser
