"""The array priorities agree with the plain ones, on caches that have a history."""

import pytest

from tests.cache.histories import for_histories, lived
from tests.predicates.plain import name
from tests.priorities.plain import TIERS, PlainScores
from tests.situations import explained


@for_histories(examples=100)
def test_each_score_and_the_choice_are_those_of_the_definitions(start, steps):
    world = lived(start, steps, probes=12)
    for pod in world.probes:
        told = explained(pod, world.cluster, **world.settings, preemption=False)
        scores = {node.name: node.scores for node in told.nodes if node.fits}
        plain = PlainScores(pod, world, [world.get("Node", each) for each in scores])
        standing = {}
        for node in plain.fitting:
            expected = {p: rule(plain, node) for tier in TIERS for p, (_, rule) in tier.items()}
            assert scores[name(node)] == pytest.approx(expected, abs=1e-9)
            totals = [sum(w * expected[p] for p, (w, _) in tier.items()) for tier in TIERS]
            standing[name(node)] = [-round(total, 7) for total in totals], name(node)
        assert told.chosen == min(standing, key=standing.get, default=None)
