"""Random clusters: the nodes that fit, the reasons why others do not, and whom to preempt."""

from collections import Counter
from contextlib import suppress

import numpy as np
import pytest

from spread_scheduler.cache.nominated import NominatedPods
from spread_scheduler.model.settings import Settings
from spread_scheduler.predicates import PREDICATES, claims, volume_conflicts
from spread_scheduler.predicates.resources import ENOUGH_RESOURCES as RESOURCES
from spread_scheduler.scheduling import filtering, victims
from tests import objects
from tests.cluster.differential.comparison import (
    disagreements,
    filter_difference,
    miscounted_upstream,
    preemption_difference,
    replay,
    require_none,
)
from tests.cluster.differential.oracle import record_refusals
from tests.cluster.differential.scenarios import crowded, mixed, waiting

REASONS = [
    "were unschedulable",
    "had untolerated taint",
    "didn't match Pod's node affinity/selector",
    "didn't satisfy plugin(s) [NodeAffinity]",
    "pod affinity terms conflict",
    "didn't have free ports",
    "Too many pods",
    "Insufficient cpu",
    "Insufficient memory",
    "Insufficient ephemeral-storage",
    "Insufficient hugepages-2Mi",
    "Insufficient example.com/gpu",
    "had no available disk",
    "ReadWriteOncePod access mode",
    "exceed max volume count",
    "didn't match PersistentVolume's node affinity",
    "pvc(s) bound to non-existent pv(s)",
    "didn't find available persistent volumes to bind",
    "did not have enough free storage",
    "had no available volume zone",
    "has unbound immediate PersistentVolumeClaims",
    'persistentvolumeclaim "no-such-claim" not found',
    'persistentvolume "no-such-volume" not found',
    "is being deleted",
    "bound to non-existent persistentvolume",
    "waiting for ephemeral volume controller",
    "(pod is not owner)",
    "topology spread constraints,",
    "topology spread constraints (missing required label)",
    "didn't match pod affinity rules",
    "didn't match pod anti-affinity rules",
    "didn't satisfy existing pods anti-affinity rules",
]
PREEMPTION_REASONS = [
    "Preemption is not helpful",
    "No preemption victims found",
    "preemptionPolicy=Never",
    "a terminating pod on the nominated node",
    "Insufficient cpu",
    "didn't have free ports",
    "topology spread constraints",
    "didn't match pod anti-affinity rules",
    "existing pods anti-affinity rules",
]
# These refuse pods on purpose, or follow rules that came after the kube-scheduler that runs here.
NOT_COMPARED = {"Supported", "DynamicResources", "CSIDriverInstalled", "NodeDeclaredFeatures"}
COMPARED = [predicate for predicate in PREDICATES if predicate.name not in NOT_COMPARED]
ALL_OR_NONE = (claims.claims_usable, volume_conflicts.claims_free)
NODE_BY_NODE = [predicate for predicate in COMPARED if predicate.refusals not in ALL_OR_NONE]
ABOUT_NEIGHBOURS = [predicate for predicate in PREDICATES if predicate.depends_on]


def disk_in_use(_):
    """In random clusters another rule nearly always points at a disk's holder too."""
    volumes = [{"name": "data", "gcePersistentDisk": {"pdName": "data"}}]
    holder = objects.pod("holder", on="a1", volumes=volumes)
    return [objects.node("a1"), holder, waiting("new", priority=100, volumes=volumes)]


def record(plane, mixed_seeds, crowded_seeds):
    return [
        *(record_refusals(plane, mixed, seed) for seed in mixed_seeds),
        *(record_refusals(plane, crowded, seed) for seed in crowded_seeds),
    ]


@pytest.fixture(scope="module")
def recordings(still_plane):
    return [record_refusals(still_plane, disk_in_use, 0), *record(still_plane, range(5), range(3))]


def tally(recordings):
    counts = Counter(clusters=len(recordings))
    for recording in recordings:
        for answer, pod, algorithm in replay(recording):
            counts["pods"] += 1
            counts["pod and node pairs"] += len(algorithm.cluster.nodes)
            if answer.fits:
                counts["fit"] += 1
            elif miscounted_upstream(pod, algorithm.cluster):
                counts["preemption not compared"] += 1
            else:
                counts["preempt" if answer.node else "cannot preempt"] += 1
                counts["had a choice of nodes"] += len(answer.victims) > 1
    return counts


def test_the_same_nodes_fit_and_the_rest_are_refused_for_the_same_reasons(recordings):
    require_none(disagreements(recordings, filter_difference))


def test_preemption_picks_the_same_node_and_victims_or_gives_the_same_reasons(recordings):
    require_none(disagreements(recordings, preemption_difference))


@pytest.mark.long
def test_twenty_thousand_pods(still_plane, capsys):
    recordings = record(still_plane, range(100, 175), range(100, 125))
    counts = tally(recordings)
    with capsys.disabled():
        print(dict(counts))
    assert counts["pods"] == 20_000
    require_none(disagreements(recordings, filter_difference))
    require_none(disagreements(recordings, preemption_difference))


def test_many_pods_fit_many_do_not_and_many_preempt(recordings):
    counts = tally(recordings)
    assert counts["pods"] >= 1000
    assert 0.3 < counts["fit"] / counts["pods"] < 0.7
    assert counts["preempt"] >= 100
    assert counts["had a choice of nodes"] >= 50
    assert counts["preemption not compared"] < 0.1 * counts["pods"]


def test_every_reason_occurs(recordings):
    answers = [answer for recording in recordings for answer in recording.answers]
    said = "\n".join(answer.message for answer in answers)
    assert [reason for reason in REASONS if reason not in said] == []
    said = "\n".join(answer.preemption for answer in answers if not answer.fits)
    assert [reason for reason in PREEMPTION_REASONS if reason not in said] == []


def noticed(recordings, difference, **options):
    def difference_without_crashes(*question):
        # The volume rules rely on the rule about claims, and a crash would prove too little.
        with suppress(KeyError):
            return difference(*question)

    return any(disagreements(recordings, difference_without_crashes, **options))


def break_predicate(monkeypatch, predicate, breakage):
    broken = predicate._replace(**breakage)
    predicates = tuple(broken if each is predicate else each for each in PREDICATES)
    monkeypatch.setattr(filtering, "PREDICATES", predicates)


def rule_name(predicate):
    return predicate.name


def test_the_means_of_breaking_a_predicate_are_harmless_in_themselves(recordings, monkeypatch):
    break_predicate(monkeypatch, RESOURCES, {"refusals": lambda *q: RESOURCES.refusals(*q)})
    assert not noticed(recordings[-1:], filter_difference)
    assert not noticed(recordings[-1:], preemption_difference)


@pytest.mark.parametrize("predicate", COMPARED, ids=rule_name)
def test_a_predicate_that_refuses_nothing_is_noticed(recordings, monkeypatch, predicate):
    break_predicate(monkeypatch, predicate, {"refusals": lambda *_: iter(())})
    assert noticed(recordings, filter_difference)


@pytest.mark.parametrize("predicate", NODE_BY_NODE, ids=rule_name)
def test_a_predicate_that_refuses_one_node_too_many_is_noticed(recordings, monkeypatch, predicate):
    def overzealous(state, cluster):
        for refusal in predicate.refusals(state, cluster):
            admitted = np.flatnonzero(cluster.nodes.present & ~refusal.nodes)
            yield refusal._replace(nodes=refusal.nodes | cluster.nodes.mask_of(admitted[:1]))

    break_predicate(monkeypatch, predicate, {"refusals": overzealous})
    assert noticed(recordings, filter_difference)


@pytest.mark.parametrize("predicate", ABOUT_NEIGHBOURS, ids=rule_name)
def test_a_predicate_that_hides_its_pods_from_preemption_is_noticed(
    recordings, monkeypatch, predicate
):
    break_predicate(monkeypatch, predicate, {"depends_on": lambda *_: ()})
    assert noticed(recordings, preemption_difference)


def test_ignoring_budgets_is_noticed(recordings, monkeypatch):
    monkeypatch.setattr(victims.VictimSelector, "_protected", lambda *_: set())
    assert noticed(recordings, preemption_difference)


def test_ignoring_nominated_neighbours_is_noticed(recordings, monkeypatch):
    monkeypatch.setattr(NominatedPods, "count", lambda self, *_: np.zeros(self._nodes.size))
    assert noticed(recordings, filter_difference)


def test_the_all_terms_reading_of_anti_affinity_is_noticed(recordings):
    assert noticed(recordings, filter_difference, settings=Settings(anti_affinity_terms="all"))
