"""SelectorSpread and ServiceAntiAffinity, in tenths of full marks, rounded down.

The figures for `any` are those of the Kubernetes authors' tests for these two priorities.
"""

from typing import NamedTuple

import pytest

from tests import objects as o
from tests.situations import cluster_of, scores

OLD_ZONE = "failure-domain.beta.kubernetes.io/zone"
SELECTING = {
    "Service": lambda labels, namespace: o.service("s", labels, namespace),
    "RC": lambda labels, namespace: o.replication_controller("c", 1, labels, namespace=namespace),
    "RS": lambda labels, namespace: o.replica_set("c", 1, labels, namespace=namespace),
    "STS": lambda labels, namespace: o.stateful_set("c", 1, labels, namespace=namespace),
}


class Case(NamedTuple):
    """A letter is a label, so `xy` has two and `-` none. `n/xy` is in the namespace n."""

    selectors: str
    running: str  # each node's pods, with | between nodes
    pod: str
    any: list[int]
    all: list[int] | None = None  # where it differs


CONTROLLERS = ["RC", "RS", "STS"]
ON_TWO_NODES = [
    Case("", "|", "-", [10, 10]),
    Case("", "- |", "xy", [10, 10]),
    Case("Service:k", "yz |", "xy", [10, 10]),
    Case("Service:xy", "yz | xy", "xy", [10, 0]),
    Case("Service:xy", "yz m/xy n/xy | xy yz", "xy", [10, 0]),
    Case("Service:m/xy", "xy n/xy | m/xy yz", "m/xy", [10, 0]),
    Case("Service:n/xy", "xy m/xy o/xy | n/xy yz", "n/xy", [10, 0]),
    Case("Service:xy", "yz xy | xy", "xy", [0, 0]),
    Case("Service:xy", "yz xy | xy xy", "xy", [5, 0]),
    Case("Service:y", "yz xy | xy", "xy", [0, 5]),
    *(Case(f"Service:y {c}:x", "yz xy | xy", "xy", [0, 5], all=[0, 0]) for c in CONTROLLERS),
    *(Case(f"Service:z {c}:x", "yz xy | xy", "xz", [0, 5], all=[10, 10]) for c in CONTROLLERS),
    *(Case(f"{c}:x", "yz xy | xy", "xy", [0, 0]) for c in CONTROLLERS),
    *(Case(f"{c}:y", "yz xy | xy", "xy", [0, 5]) for c in CONTROLLERS),
]

ZONES = ["a", "b", "b", "c", "c", "c"]
OVER_ZONES = [
    Case("", "             |    |    |       |    |", "-", [10, 10, 10, 10, 10, 10]),
    Case("", "-            |    |    |       |    |", "xy", [10, 10, 10, 10, 10, 10]),
    Case("Service:k", "yz  |    |    |       |    |", "xy", [10, 10, 10, 10, 10, 10]),
    Case("Service:xy", "yz | yz |    |       |    |", "xy", [10, 10, 10, 10, 10, 10]),
    Case("Service:xy", "yz | xy |    |       |    |", "xy", [10, 0, 3, 10, 10, 10]),
    Case("Service:xy", "yz | xy | xy | yz    | xy |", "xy", [10, 0, 0, 6, 3, 6]),
    Case("Service:xy", "xy | xy | yz | xy    |    |", "xy", [0, 0, 3, 0, 3, 3]),
    Case(
        "Service:xy", "xy | xy | yz | xy    |    |", "xy", [0, 0, 3, 0, 3, 3]
    ),  # their tests have it twice
    Case("RC:xy", "        | xy |    | xy xy |    |", "xy", [10, 5, 6, 0, 3, 3]),
]

RACKS = [None, None, "1", "1", "2", "2"]
OVER_RACKS = [
    Case("", "             | |         | |         |", "-", [0, 0, 10, 10, 10, 10]),
    Case("", "             | | -       | |         |", "xy", [0, 0, 10, 10, 10, 10]),
    Case("Service:k", "    | | yz      | |         |", "xy", [0, 0, 10, 10, 10, 10]),
    Case("Service:xy", "yz | | yz      | | xy      |", "xy", [0, 0, 10, 10, 0, 0]),
    Case("Service:xy", "   | | yz xy   | | xy      |", "xy", [0, 0, 5, 5, 5, 5]),
    Case("Service:m/xy", " | | xy m/xy | | xy n/xy |", "m/xy", [0, 0, 0, 0, 10, 10]),
    Case("Service:xy", "   | | yz xy   | | xy xy   |", "xy", [0, 0, 6, 6, 3, 3]),
    Case("Service:y", "    | | yz xy   | | xy      |", "xy", [0, 0, 3, 3, 6, 6]),
    Case("Service:xy", "xy | | xy      | | xy xy   |", "xy", [0, 0, 7, 7, 5, 5]),
]


def labels_and_namespace(text):
    namespace, _, letters = text.rpartition("/")
    return dict.fromkeys(letters.strip("-"), "1"), namespace or "default"


def pod(name, text, **rest):
    labels, namespace = labels_and_namespace(text)
    return o.pod(name, labels, namespace=namespace, **rest)


def check(case, mode, priority, key, values):
    cluster = cluster_of()
    for kind, text in (each.split(":") for each in case.selectors.split()):
        cluster.apply(SELECTING[kind](*labels_and_namespace(text)))
    for number, (value, there) in enumerate(zip(values, case.running.split("|"), strict=True)):
        node = f"node-{number}"
        cluster.apply(o.node(node, labels={key: value} if value else {}))
        cluster.apply([pod(f"{node}-{i}", text, on=node) for i, text in enumerate(there.split())])
    settings = {"spreadSelectors": mode, "serviceAntiAffinityLabel": "rack"}
    found = scores(priority, pod("new", case.pod), cluster, **settings).values()
    expected = (case.all or case.any) if mode == "all" else case.any
    assert [int((score + 1e-9) / 10) for score in found] == expected


pytestmark = pytest.mark.parametrize("mode", ["any", "all"])


@pytest.mark.parametrize("case", ON_TWO_NODES)
def test_selector_spread_over_nodes(case, mode):
    check(case, mode, "SelectorSpread", OLD_ZONE, [None, None])


@pytest.mark.parametrize("case", OVER_ZONES)
def test_selector_spread_over_zones(case, mode):
    check(case, mode, "SelectorSpread", OLD_ZONE, ZONES)


@pytest.mark.parametrize("case", OVER_RACKS)
def test_service_anti_affinity(case, mode):
    check(case, mode, "ServiceAntiAffinity", "rack", RACKS)
