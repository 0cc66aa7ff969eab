"""What every test needs."""

import os
import signal
from pathlib import Path
from unittest.mock import patch

import pytest

from spread_scheduler.sandbox import binaries

TESTS = Path(__file__).parent
WITH_TOOLS = ("cluster/", "chart/", "released/test_chart.py")
# Tests with a control plane of their own come first, so that the shared one is started once. The
# short files come last, where they keep every worker busy until the end.
ORDER = (
    "cluster/rebalancing/",
    "cluster/differential/",
    "cluster/install/",
    "cluster/test_demo.py",
    "cluster/faults/",
    "cluster/",
    "",
)

# A shell's background job ignores Ctrl-C, and so would the programs that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# As `run` sets it before it imports numpy, whose threads a fork would lose.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _file_of(item):
    return item.path.relative_to(TESTS).as_posix()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [_file_of(item).startswith(part) for part in ORDER].index(True))
    for item in items:
        if _file_of(item).startswith(WITH_TOOLS):
            item.add_marker("tools")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Keeps `make test-pure` free of downloads, on a machine that has the tools already too."""
    if item.get_closest_marker("tools"):
        return (yield)
    refusal = AssertionError("a test that runs Helm or Kubernetes must be marked `tools`")
    with patch.object(binaries, "_installed", side_effect=refusal):
        return (yield)
