"""Takes docs/report.png from the real page: `python -m tests.page.picture`."""

from contextlib import chdir

from tests.cli.commands import ROOT, text
from tests.page.browser import chromium

if __name__ == "__main__":
    with chdir(ROOT), chromium() as browser:
        page = browser.new_page(viewport={"width": 1120, "height": 960})
        page.set_content(text("report", "-f", "examples/cluster,examples/at-risk", "-o", "html"))
        page.locator("tbody").first.wait_for()
        page.screenshot(path="docs/report.png")
