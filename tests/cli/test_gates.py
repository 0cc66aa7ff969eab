"""Status 1 means that a limit was passed, and 0 that something was judged."""

import subprocess

import pytest

from spread_scheduler.cli import source
from tests import objects as o
from tests.cli.commands import EXAMPLE, PROGRAM, dump, invoke, refusal, replicas

NODES = o.zones({"a": 1, "b": 1, "c": 1}, cpu="2")
WEB = [o.deployment("web", 3, cpu="1"), replicas("web", "a1 b1 c1", cpu="1")]


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("report --max-skew 0", 0),
        ("report --max-skew 1 -n defualt", 2),
        ("report --max-skew 1 -l app=wbe", 2),
        ("simulate --scale deploy/web=6 --max-skew 0 --max-pending 0", 0),
        ("simulate --scale deploy/web=4 --max-skew 0", 1),
        ("simulate --scale deploy/web=7 --max-pending 0", 1),
        ("simulate --scale deploy/web=7 --max-pending 1", 0),
        ("simulate --scale deploy/web=7 --max-pending 0 -l app=wbe", 2),
        ("simulate --scale deploy/web=4 --max-skew 0 -l app=wbe", 2),
        ("simulate --scale deploy/web=0 --max-skew 1", 2),
        ("simulate --max-skew 1", 2),
        ("simulate --fail-zone a --max-pending 0 -n defualt", 2),
        ("simulate --fail-zone a --max-pending 0 -n default", 0),
        ("simulate --fail-zone a --max-skew 1 --max-pending 0", 0),
        ("simulate --fail-zone a --fail-zone b --max-pending 0", 1),
    ],
)
def test_the_status(line, status):
    result = invoke(*line.split(), on=[NODES, WEB])
    assert result.exit_code == status, result.stderr
    assert ("nothing to judge" in result.stderr) == (status == 2)


def test_a_report_on_a_rendered_chart_has_nothing_to_judge():
    assert invoke("report", "--max-skew", 1, on=[NODES, o.deployment("web", 3)]).exit_code == 2


@pytest.mark.parametrize(("nodes", "status"), [("a1 b1 c1", 0), ("a1 a1 b1", 1)])
def test_a_chart_that_changes_nothing_is_judged_as_it_runs(tmp_path, nodes, status):
    (tmp_path / "chart.json").write_text(dump(WEB[0]))
    cluster = [NODES, WEB[0], replicas("web", nodes, cpu="1")]
    result = invoke("simulate", "--apply", tmp_path, "--max-skew", 1, on=cluster)
    assert result.exit_code == status


def test_a_workload_that_fits_nowhere_is_not_even():
    cluster = [NODES, o.deployment("web", 3, cpu="9")]
    assert invoke("simulate", "--max-skew", 1, on=cluster).exit_code == 2
    assert invoke("simulate", "--max-skew", 1, "--max-pending", 0, on=cluster).exit_code == 1


@pytest.mark.parametrize("command", ["report", "explain", "simulate", "survive"])
@pytest.mark.parametrize("error", [KeyError, MemoryError, EOFError, BrokenPipeError])
def test_a_crash_is_no_answer(monkeypatch, command, error):
    def crash():
        raise error

    monkeypatch.setattr(source, "Snapshot", crash)
    result = invoke(command, "-f", EXAMPLE)
    assert result.exit_code == 2
    assert error.__name__ in result.stderr


def test_a_full_disk_is_no_answer():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = subprocess.run([*PROGRAM, "report", "-f", EXAMPLE], stdout=full, stderr=full)
    assert done.returncode not in (0, 1)


def test_a_dump_that_has_lost_its_nodes_passes_no_gate(tmp_path):
    assert "pods but no nodes" in refusal("simulate", "--max-pending", 0, on=WEB)
    (tmp_path / "nodes.json").write_text(dump(NODES))
    assert invoke("simulate", "--apply", tmp_path, "--max-pending", 0, on=WEB).exit_code == 0


def test_a_failed_export_is_named_once(tmp_path):
    (tmp_path / "chart.yaml").touch()
    line = refusal("simulate", "--apply", tmp_path / "chart.yaml", "--max-skew", 1, on=[NODES])
    assert line.endswith("did an export fail?")


@pytest.mark.parametrize(
    ("line", "words", "said"),
    [
        ("report --max-skew 1", "without its pods on nodes that are down", True),
        ("report --max-skew 2", "without its pods on nodes that are down", False),
        ("simulate --fail-zone a", "stay there: default/web-1-4, default/web-1-5.", True),
        ("simulate --fail-zone c", "stay there", False),
        ("simulate --drain c1", "stay there", False),
        ("survive", "already on nodes that are down: default/web-1-4, default/web-1-5.", True),
    ],
)
def test_a_zone_that_is_down_already_is_pointed_out(line, words, said):
    dead = o.node("c1", "c", taints=[o.taint("node.kubernetes.io/unreachable")])
    cluster = [o.zones({"a": 1, "b": 1}), dead, replicas("web", "a1 a1 b1 b1 c1 c1")]
    assert (words in " ".join(invoke(*line.split(), on=cluster).output.split())) == said


def test_a_chart_for_a_namespace_that_does_not_exist_is_judged_with_a_warning(tmp_path):
    (tmp_path / "chart.json").write_text(dump(o.deployment("web", 3, namespace="shpo")))
    result = invoke("simulate", "-n", "shpo", "--apply", tmp_path, "--max-skew", 1, on=[NODES, WEB])
    assert (result.exit_code, "no namespace 'shpo' yet" in result.stderr) == (0, True)
