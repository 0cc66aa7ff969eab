"""`report -o html` in headless Chromium, for workloads of three replicas in 100 namespaces.

A third of them lie in one zone. Each time runs until the next frame has been drawn: from the
request for the file, and from the slowest click (on each zone, and for more rows) and key in the
search box.
"""

import json
import subprocess
import tempfile
from pathlib import Path

from tests import objects
from tests.benchmarks.contenders import OURS
from tests.benchmarks.results import Target
from tests.cli.commands import PROGRAM, replicas
from tests.page.browser import DESKTOP, chromium

OPEN, CLICK, KEY, SIZE = "ms to open", "ms for a click", "ms for a key", "MiB"
CASES = {"1.5k": 1_500, "15k": 15_000}
CONTENDERS = (OURS,)
RUNS = 1
TARGETS = [
    Target(OPEN, "15k", at_most=2000),
    Target(CLICK, "15k", at_most=200),
    Target(KEY, "15k", at_most=200),
]

# Runs before the page's own script. A timer that is set in a frame fires once that is drawn.
_STOPWATCH = """
const drawn = (since) => new Promise((done) =>
  requestAnimationFrame(() => setTimeout(() => done(performance.now() - since))));
addEventListener("DOMContentLoaded", () => window.took = drawn(0));
for (const name of ["click", "keydown"])
  addEventListener(name, (event) => window.took = drawn(event.timeStamp), true);
"""


def measure(case, contender, scale):
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        file, workloads = Path(folder, "report.html"), scale(CASES[case])
        with file.open("wb") as output:
            command = [*PROGRAM, "report", "-o", "html", "-f", "-"]
            subprocess.run(command, input=_dump(workloads), stdout=output, check=True)
        page = browser.new_page(viewport=DESKTOP)
        page.add_init_script(_STOPWATCH)
        page.goto(file.as_uri())
        opened, clicks, keys = page.evaluate("took"), [], []
        assert f"{workloads:,} workloads" in page.get_by_role("status").inner_text()
        for control in [*page.locator(".card input").all()[::-1], page.locator("#more")]:
            control.click()
            clicks.append(page.evaluate("took"))
        for key in "app-1":
            page.get_by_label("Search workloads").press(key)
            keys.append(page.evaluate("took"))
        return {OPEN: opened, CLICK: max(clicks), KEY: max(keys), SIZE: file.stat().st_size / 2**20}


def _dump(workloads):
    per_zone = workloads // 30 + 1
    cluster = objects.zones(dict.fromkeys("abc", per_zone))
    for number in range(workloads):
        zones = "abc"[number // 3 % 3] * 3 if number % 3 == 0 else "abc"
        nodes = " ".join(f"{zone}{(number + n) % per_zone + 1}" for n, zone in enumerate(zones))
        cluster += replicas(f"app-{number}", nodes, namespace=f"team-{number % 100}")
    return json.dumps(cluster).encode()
