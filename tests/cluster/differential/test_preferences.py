"""Random clusters: each preference alone, against the scores of kube-scheduler's own plugin."""

import numpy as np
import pytest

from spread_scheduler.framework.scores import stretched
from spread_scheduler.model import api
from spread_scheduler.priorities.allocation import balanced_allocation, least_allocated
from spread_scheduler.priorities.image_locality import image_locality
from spread_scheduler.priorities.node_affinity import node_affinity
from spread_scheduler.priorities.pod_affinity import own_weights, running_weights
from spread_scheduler.priorities.taint_toleration import taint_toleration
from spread_scheduler.priorities.topology_spread import constraint_scores
from spread_scheduler.scheduling.scoring import EQUAL_WITHIN
from tests.cluster.differential.comparison import require_none, score_pairs
from tests.cluster.differential.oracle import record_rankings
from tests.cluster.differential.scenarios import roomy


def all_inter_pod_parts(state, cluster, fits):
    weights = [
        *own_weights(state.template.preferred_terms, cluster),
        *running_weights(state, cluster),
    ]
    return stretched(np.add.reduce(weights), fits) if weights else 0.0


def all_constraints(state, cluster, fits):
    constraints = state.template.soft_spread
    return constraint_scores(constraints, state, cluster, fits) if constraints else 100.0


def truncated(theirs, ours, most=1):
    """Their whole number is ours without its fraction, so our first nodes are among theirs."""
    return np.all((ours - theirs > -EQUAL_WITHIN) & (ours - theirs < most + EQUAL_WITHIN))


def truncated_twice(theirs, ours):
    """They truncate the share of cpu and of memory, and then the mean of the two."""
    return truncated(theirs, ours, most=1.5)


def in_the_same_order(theirs, ours):
    """They round each sum before scaling it, which can tie nodes but never swap them."""
    no_worse = ours[:, None] >= ours[None, :] - EQUAL_WITHIN
    return np.all((theirs[:, None] >= theirs[None, :])[no_worse])


PREFERENCES = {
    "TaintToleration": (taint_toleration, truncated),
    "NodeAffinity": (node_affinity, truncated),
    "InterPodAffinity": (all_inter_pod_parts, truncated),
    "PodTopologySpread": (all_constraints, in_the_same_order),
    "NodeResourcesFit": (least_allocated, truncated_twice),
    "NodeResourcesBalancedAllocation": (balanced_allocation, truncated),
    "ImageLocality": (image_locality, truncated),
}


@pytest.fixture(scope="module")
def recordings(still_plane):
    return [record_rankings(still_plane, roomy, seed) for seed in range(3)]


def requesting_as_a_whole(recordings):
    objects = (each for recording in recordings for each in recording.objects)
    return {o.metadata.uid for o in objects if isinstance(o, api.Pod) and o.spec.resources.requests}


def mismatches(recordings, plugin, priority, agree):
    # See test_differences.py.
    exempt = requesting_as_a_whole(recordings) if plugin == "NodeResourcesFit" else set()
    for pod, theirs, ours in score_pairs(recordings, plugin, priority):
        if pod.uid in exempt:
            continue
        # A plugin that has nothing to say is skipped, which ranks every node alike.
        if not (np.ptp(ours) == 0 if theirs is None else agree(theirs, ours)):
            yield f"{pod.key}\n  kube-scheduler: {theirs}\n  spread-scheduler: {ours}"


@pytest.mark.parametrize("plugin", PREFERENCES)
def test_every_node_gets_the_same_score(recordings, plugin):
    require_none(mismatches(recordings, plugin, *PREFERENCES[plugin]))


@pytest.mark.parametrize("plugin", PREFERENCES)
def test_the_preference_tells_nodes_apart_for_many_pods(recordings, plugin):
    pairs = score_pairs(recordings, plugin, PREFERENCES[plugin][0])
    assert sum(theirs is not None and np.ptp(theirs) > 0 for _, theirs, _ in pairs) >= 50


@pytest.mark.parametrize("plugin", PREFERENCES)
def test_a_priority_that_has_no_opinion_is_noticed(recordings, plugin):
    assert any(mismatches(recordings, plugin, lambda *_: 100.0, PREFERENCES[plugin][1]))
