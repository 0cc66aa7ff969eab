import pytest

from tests.benchmarks.placements import problems
from tests.objects import ZONE, anti_affinity, pod, spread, term, zones

NODES = zones({"a": 2, "b": 1}, cpu="2", memory="1Gi", pods=3)
WEB = {"app": "web"}
APART = {"affinity": anti_affinity(term(WEB))}
EVEN = {"topologySpreadConstraints": [spread(WEB)]}


def test_placements_at_the_very_limit_of_every_rule_pass():
    pods = [
        pod("p", WEB, on="a1", cpu="1500m", memory="1Gi", **APART, **EVEN),
        pod("q", on="a1", cpu="500m"),
        pod("elsewhere", WEB, on="a1", namespace="other"),
        pod("r", WEB, on="a2", **APART, **EVEN),
        pod("s", WEB, on="b1", **APART, **EVEN),
    ]
    assert problems(NODES, pods) == []


@pytest.mark.parametrize(
    ("pods", "problem"),
    [
        ([pod("p")], "p is on no node"),
        ([pod("p", on="c1")], "p is on no node"),
        ([pod("p", on="a1", cpu="1"), pod("q", on="a1", cpu="1001m")], "a1 is overfull"),
        ([pod("p", on="a1", memory="1025Mi")], "a1 is overfull"),
        ([pod(name, on="a1") for name in "pqrs"], "a1 is overfull"),
        (
            [pod("p", WEB, on="a1", **APART), pod("q", WEB, on="a1")],
            "p shares a1 with a pod that it must avoid",
        ),
        (
            [pod("p", on="a1", affinity=anti_affinity(term(WEB, ZONE))), pod("q", WEB, on="a2")],
            "p shares a with a pod that it must avoid",
        ),
        (
            [pod("p", WEB, on="a1", **EVEN), pod("q", WEB, on="a2")],
            "p is in a, which is over its skew",
        ),
    ],
)
def test_a_broken_placement_is_named(pods, problem):
    assert problems(NODES, pods) == [problem]
