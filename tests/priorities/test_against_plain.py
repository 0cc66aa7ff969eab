"""The array priorities agree with the plain ones, on caches that have a history."""

import pytest

from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.model.settings import parse_settings
from tests.cache.histories import for_histories, lived
from tests.predicates.plain import name
from tests.priorities.plain import RULES, PlainScores, tiers
from tests.situations import explained, parsed


@for_histories(examples=100)
def test_each_score_and_the_choice_are_those_of_the_definitions(start, steps):
    world = lived(start, steps, probes=12)
    settings = parse_settings(world.settings)
    for pod in world.probes:
        told = explained(pod, world.cluster, **world.settings, preemption=False)
        scores = {node.name: node.scores for node in told.nodes if node.fits}
        plain = PlainScores(pod, world, [world.get("Node", each) for each in scores])
        standing = {}
        for node in plain.fitting:
            ours = scores[name(node)]
            expected = {p: rule(plain, node) for p, rule in RULES.items()}
            if len(plain.nodes) == 1:  # a level with one domain has no priorities
                expected = {p: s for p, s in expected.items() if "host" not in p.lower()}
            order = CycleState(parsed(pod), world.cluster, settings).removal_order
            if order and not order.by_domain:
                expected["ZoneRank"] = 100
            assert {p: ours[p] for p in expected} == pytest.approx(expected, abs=1e-9)
            totals = [sum(w * ours[p] for p, w in tier.items()) for tier in tiers(ours)]
            standing[name(node)] = [-round(total, 7) for total in totals], name(node)
        assert told.chosen == min(standing, key=standing.get, default=None)
