"""The array predicates agree with the plain ones, on caches that have a history."""

from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.predicates import PREDICATES
from tests.cache.histories import for_histories, lived
from tests.predicates.plain import RULES, Plain, name
from tests.situations import fitting, parsed


def test_every_predicate_has_a_plain_version():
    about_the_pod_or_the_wording = {"supported", "claims_usable", "named_nodes"}
    in_test_newer_kubernetes = {"offered_without_dra", "features_declared", "drivers_installed"}
    names = {predicate.refusals.__name__ for predicate in PREDICATES}
    assert names - about_the_pod_or_the_wording - in_test_newer_kubernetes == RULES.keys()


def admitted_by(predicate, state, cluster):
    refusals = list(predicate.refusals(state, cluster)) if predicate.applies_to(state.pod) else []
    rows = {node: cluster.nodes.row_of[node] for node in cluster.nodes.by_name}
    return {node for node, row in rows.items() if not any(r.nodes[row] for r in refusals)}


@for_histories(examples=100)
def test_each_predicate_and_the_verdict_admit_the_nodes_that_the_definitions_do(start, steps):
    world = lived(start, steps, probes=12)
    cluster = world.cluster
    for pod in world.probes + world.waiting():
        plain = Plain(pod, world)
        if plain.shares_a_promised_claim():
            continue
        state = CycleState(parsed(pod), cluster, world.algorithm.settings)
        for predicate in PREDICATES if plain.claims_usable() else ():
            if rule := RULES.get(predicate.refusals.__name__):
                # The engine, and not the predicate, allows for the nominated pods that it minds.
                views = (lambda _, own=plain: [own]) if predicate.minds_nominated else plain.views
                expected = {name(n) for n in plain.nodes if all(rule(v, n) for v in views(n))}
                assert admitted_by(predicate, state, cluster) == expected, rule.__name__
        expected = sorted(name(node) for node in plain.nodes if plain.fits(node))
        assert fitting(pod, cluster, **world.settings, preemption=False) == expected
