"""`spread-scheduler demo`, as a user runs it."""

import re
import signal
import subprocess
import sys
import venv
from contextlib import ExitStack
from pathlib import Path

import pytest

from spread_scheduler.sandbox.binaries import binary, install
from spread_scheduler.sandbox.process import Process
from tests.cluster.observe import eventually, eventually_passes

CHECKOUT = Path(__file__).parents[2]
FROM_THE_CHECKOUT = [sys.executable, "-m", "spread_scheduler"]
BARS = re.compile(r"[abc] +(\d+) [▇#]* +[abc] +(\d+) [▇#]*")


@pytest.fixture
def scratch(tmp_path):
    """The demo's temporary folder, which every server's command line therefore names."""
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


@pytest.fixture
def demo(shared_plane, tmp_path, scratch):
    shared_plane.stop()
    install()
    (tmp_path / "own-kubeconfig").write_text("the demo must not read this")
    own = {"TMPDIR": str(scratch), "KUBECONFIG": str(tmp_path / "own-kubeconfig"), "COLUMNS": "80"}

    def start(*flags, program=FROM_THE_CHECKOUT, **env):
        process = Process([*program, "demo", *flags], tmp_path / "demo.log", own | env)
        return running.enter_context(process)

    with ExitStack() as running:
        yield start


def servers(scratch):
    listing = subprocess.check_output(["ps", "-A", "-ww", "-o", "args="], text=True)
    return [line for line in listing.splitlines() if str(scratch) in line]


def wait_until_it_prints(process, text):
    def has_printed():
        process.require_running()
        assert text in process.output()

    eventually_passes(has_printed, timeout=300)


def assert_it_drew_every_step(output):
    theirs, ours = zip(*((int(a), int(b)) for a, b in BARS.findall(output)), strict=True)
    assert ours[:6] == (4, 4, 4, 2, 2, 2)
    assert (sum(theirs[:3]), sum(theirs[3:6])) == (12, 6)
    assert 0 in theirs[3:6]
    theirs, ours = theirs[6:], ours[6:]
    assert ours == (10,) * 9 + (4, 4, 4) + (6, 6) + (4, 4, 4)
    assert [sum(theirs[step : step + 3]) for step in range(0, 12, 3)] == [30, 30, 30, 12]
    assert (sum(theirs[12:14]), theirs[14:]) == (12, (*theirs[12:14], 0))
    [(their_fewest, our_fewest)] = re.findall(r"(\d+) of 12 [▇#]* +(\d+) of 12", output)
    assert int(their_fewest) < int(our_fewest) == 12
    assert "EvictionHeld x4" in output
    assert "Rebalanced x12" in output  # when zone c returns, off zone a, and back to it
    by_kind = re.findall(r"(\d+) [▇#]+ +(\d+)", output.partition("three quarters on spot")[2])
    assert ["/".join(each) for each in by_kind] == ["5/15", "2/2", "4/0", "2/2"]
    assert output.count("Successfully assigned") == 2
    assert output.count("0/15 nodes are available: 15 Insufficient cpu") == 2


def test_the_demo_draws_both_schedulers_and_cleans_up(demo, scratch, tmp_path):
    report = tmp_path / "build" / "demo.html"
    process = demo("--report", str(report))

    assert process.wait(300) == 0, process.output()
    assert_it_drew_every_step(process.output())
    assert report.as_uri() in process.output()
    assert "1 of 2 workloads is at risk" in report.read_text()
    assert servers(scratch) == []
    assert list(scratch.iterdir()) == []


def test_keep_leaves_a_cluster_for_kubectl_until_ctrl_c(demo, scratch):
    process = demo("--keep")
    wait_until_it_prints(process, "Ctrl-C")
    [kubeconfig] = re.findall(r"export KUBECONFIG=(\S+)", process.output())
    kubectl = [binary("kubectl"), f"--kubeconfig={kubeconfig}", f"--cache-dir={scratch.parent}"]
    kubectl.append("--namespace=spread-scheduler")

    subprocess.run([*kubectl, "rollout", "restart", "deploy/web"], check=True)
    subprocess.run([*kubectl, "rollout", "status", "deploy/web", "--timeout=2m"], check=True)

    assert len(servers(scratch)) == 5
    process.signal(signal.SIGINT)
    assert process.wait() == 0
    assert servers(scratch) == []
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize(
    ("number", "running"), [(signal.SIGINT, 2), (signal.SIGINT, 5), (signal.SIGTERM, 5)]
)
def test_an_interrupted_demo_leaves_nothing_behind(demo, scratch, number, running):
    process = demo()
    eventually(lambda: len(servers(scratch)) >= running, timeout=300)

    process.signal(number)

    assert process.wait() == 128 + number
    assert "Traceback" not in process.output()
    assert servers(scratch) == []
    assert list(scratch.iterdir()) == []


def test_a_killed_demo_leaves_no_process(demo, scratch):
    process = demo()
    eventually(lambda: len(servers(scratch)) == 5, timeout=300)

    process.signal(signal.SIGKILL)

    eventually(lambda: servers(scratch) == [])


def test_without_the_demo_extra_it_says_what_to_install(demo, tmp_path):
    without_rattler = "import sys, runpy; sys.modules['rattler'] = None; "
    program = [sys.executable, "-c", without_rattler + "runpy.run_module('spread_scheduler')"]

    process = demo(program=program, XDG_CACHE_HOME=str(tmp_path / "cache"))

    assert process.wait() != 0
    [line] = process.output().splitlines()
    assert "[demo]" in line


def built_wheel(folder):
    build = [sys.executable, "-m", "build", "--wheel", f"--outdir={folder}", CHECKOUT]
    subprocess.run(build, check=True)
    return next(folder.glob("*.whl")).as_uri()


def git_url(_folder):
    # The pip that comes with Python 3.11 refuses a git URL without a host.
    return CHECKOUT.as_uri().replace("file://", "git+file://localhost", 1)


@pytest.mark.long
@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_the_demo_works_when_installed_elsewhere(demo, tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    venv.create("venv", with_pip=True)
    requirement = f"spread-scheduler[demo] @ {source(tmp_path / 'dist')}"
    subprocess.run(["venv/bin/pip", "install", "--quiet", requirement], check=True)

    program = ["venv/bin/spread-scheduler"]
    process = demo("--report", "demo.html", program=program, XDG_CACHE_HOME=str(tmp_path / "cache"))

    assert process.wait(900) == 0, process.output()
    assert_it_drew_every_step(process.output())
