"""Preemption where more nodes could help than either scheduler tries.

kube-scheduler starts at a random node and we at the most promising, so the nodes differ. The
victims on any one node must be the same, and over all pods ours must do no more harm.
"""

import pytest

from spread_scheduler.scheduling.preemption import preempt_now
from spread_scheduler.scheduling.victims import VictimSelector
from tests.cluster.differential.comparison import replay
from tests.cluster.differential.dice import Dice
from tests.cluster.differential.oracle import record_refusals
from tests.cluster.differential.scenarios import waiting
from tests.objects import anti_affinity, disruption_budget, node, pod, term

NODES, PODS_A_NODE, WAITING = 200, 4, 30
APPS = ["web", "db", "cache", "guarded"]


def wide(seed):
    """Most nodes have only pods of middling priority, and a few have the cheapest victims."""
    dice = Dice(f"wide {seed}")
    objects = [node(f"n{number}", cpu=str(PODS_A_NODE)) for number in range(NODES)]
    objects.append(disruption_budget("guarded", {"app": "guarded"}, minAvailable="100%"))
    for number, second in enumerate(dice.sample(range(3600), NODES * PODS_A_NODE)):
        started = f"2025-01-01T00:{second // 60:02}:{second % 60:02}Z"
        priority = dice.choices([0, 10, 20, 30, 40], [1, 4, 15, 40, 40])[0]
        labels, on = {"app": dice.choice(APPS)}, f"n{number % NODES}"
        objects.append(
            pod(
                f"r{number}",
                labels,
                on=on,
                cpu="1",
                priority=priority,
                status={"startTime": started},
            )
        )
    for number in range(WAITING):
        apart = dice.maybe(0.5, anti_affinity(term({"app": dice.choice(APPS)})))
        objects.append(
            waiting(f"w{number}", cpu=dice.one("1", "2", "3"), priority=100, affinity=apart or {})
        )
    return objects


@pytest.fixture(scope="module")
def recording(still_plane):
    return record_refusals(still_plane, wide, 0)


def candidate_on(name, pod, algorithm):
    cluster = algorithm.cluster
    return VictimSelector(pod, cluster, algorithm.settings, cluster.placed).select_victims(
        name, True
    )


def test_the_victims_are_the_same_on_the_nodes_that_kube_scheduler_tried(recording):
    for answer, pod_, algorithm in replay(recording):
        assert 100 <= len(answer.victims) < NODES
        for name in list(answer.victims)[:10]:
            ours = candidate_on(name, pod_, algorithm).victims
            assert [victim.uid for victim in ours] == answer.victims[name]


def test_our_node_does_less_harm_more_often_than_it_does_more(recording):
    less = more = 0
    for answer, pod_, algorithm in replay(recording):
        chosen = preempt_now(pod_, algorithm.decide(pod_), algorithm).node
        ours, theirs = (candidate_on(name, pod_, algorithm).harm for name in (chosen, answer.node))
        assert ours[0] <= theirs[0], "we break more budgets"
        less, more = less + (ours < theirs), more + (ours > theirs)
    assert less > more
