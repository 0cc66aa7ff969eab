"""The index finds what testing every pod finds, by either of its two ways."""

import random
from unittest.mock import patch

import pytest

from spread_scheduler.cache import pod_index
from spread_scheduler.cache.counts import PodSet
from spread_scheduler.model.selectors import LABEL_OPERATORS, PodSelector, Requirement
from tests.objects import namespace, node, pod
from tests.situations import cluster_of

KEYS, VALUES, NAMESPACES = "abcd", "xyz", ["red", "green", "blue"]


def random_set(dice):
    def requirements(most):
        return tuple(
            Requirement(
                dice.choice(KEYS + "e"), operator, frozenset(values if "In" in operator else ())
            )
            for operator in dice.choices(LABEL_OPERATORS, k=dice.randint(0, most))
            for values in [dice.sample(VALUES, dice.randint(1, 2))]
        )

    def selector():
        named = frozenset(dice.sample(NAMESPACES, dice.randint(0, 2)))
        return PodSelector(requirements(2), named, dice.choice([None, requirements(1)]))

    selectors = tuple(selector() for _ in range(dice.randint(1, 3)))
    return PodSet(selectors, dice.random() < 0.5, dice.random() < 0.5)


@pytest.mark.parametrize("wide", [pytest.param(10**6, id="walking"), pytest.param(2, id="arrays")])
def test_members_and_counts_are_those_of_the_definition(wide):
    dice = random.Random(0)

    def labels():
        return {key: dice.choice(VALUES) for key in KEYS if dice.random() < 0.6}

    def some_pod(name):
        where = {"namespace": dice.choice(NAMESPACES), "on": f"n{dice.randrange(5)}"}
        return pod(name, labels(), terminating=dice.random() < 0.2, **where)

    cluster = cluster_of([node(f"n{n}") for n in range(5)], [some_pod(f"p{n}") for n in range(200)])
    used_arrays = 0
    with patch.object(pod_index, "WIDE", wide):
        for turn in range(400):
            if turn % 20 == 0:
                cluster.apply(some_pod(f"new{turn}"))
            elif turn % 20 == 10:
                cluster.apply(namespace(dice.choice(NAMESPACES), labels() or {"a": "x"}))
            pods = random_set(dice)
            expected = [
                each
                for each in cluster.placed.values()
                if pods.includes(each.label_set, cluster.namespaces)
                and (pods.with_terminating or not each.terminating)
            ]
            found = sorted(each.uid for each in cluster.counts.members(pods))
            assert found == sorted(each.uid for each in expected)
            for name, row in cluster.nodes.row_of.items():
                assert cluster.count(pods)[row] == sum(each.node_name == name for each in expected)
            used_arrays += cluster.counts._pods._arrays is not None
    assert (used_arrays > 100) if wide == 2 else not used_arrays
