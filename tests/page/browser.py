"""Chromium, driven by Playwright. It opens files, and is kept off the network."""

import shutil
from contextlib import contextmanager

DESKTOP = {"width": 1280, "height": 900}
PHONE = {"width": 375, "height": 740}
_QUIET = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "chromium is not on the PATH; `make chromium` installs Debian's"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_QUIET)
        try:
            yield browser
        finally:
            browser.close()
