"""The released JSON of report, explain and simulate."""

import pytest

from tests.cli.commands import answer
from tests.released.recording import INPUTS, assert_kept, recorded

ANSWERS, SCORES = recorded("answers"), recorded("scores")


@pytest.fixture(autouse=True)
def _in_inputs(monkeypatch):
    monkeypatch.chdir(INPUTS)


@pytest.mark.parametrize("line", ANSWERS)
def test_answers(line):
    assert_kept(ANSWERS[line], answer(*line.split()))


@pytest.mark.parametrize("line", SCORES)
def test_scores(line):
    [item] = answer(*line.split())["items"]
    by_priority = {}
    for node in item["nodes"]:
        for priority, score in node["scores"].items():
            by_priority.setdefault(priority, {})[node["name"]] = score
    assert_kept(SCORES[line], by_priority)


def test_the_report_has_the_worst_workload_first():
    items = answer("report", "-f", "cluster")["items"]
    assert [item["name"] for item in items] == ["web", "cart", "search", "db"]
