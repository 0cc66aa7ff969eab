"""Replays kube-scheduler's answers against our decisions, and names each disagreement."""

from collections import Counter
from unittest.mock import patch

import numpy as np

from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.algorithm import Algorithm, Placement
from spread_scheduler.scheduling.preemption import preempt_now
from tests.cluster.differential.oracle import FITS
from tests.cluster.differential.staging import cluster_of

AS_IN_KUBERNETES = Settings(anti_affinity_terms="any")


def replay(recording, settings=AS_IN_KUBERNETES):
    """Each answer with its pod, and a decider on the cluster as kube-scheduler then saw it."""
    cluster = cluster_of(recording.objects)
    algorithm = Algorithm(cluster, settings)
    pods = {pod.key: pod for pod in cluster.pending.values()}
    for answer in recording.answers:
        yield answer, pods[answer.pod], algorithm
        answer.take_effect(pods[answer.pod], cluster)


def filter_difference(answer, pod, algorithm):
    """Our message, if the nodes that fit or the counts of reasons differ."""
    decision, nodes = algorithm.decide(pod), algorithm.cluster.nodes
    if not isinstance(decision, Placement):
        return decision.message if decision.message != answer.message else None
    fits = Counter(FITS + nodes.name(row) for row in np.flatnonzero(decision.filtered.fits))
    counts = fits + decision.filtered.reasons(nodes.present)
    return dict(counts) if counts != answer.counts else None


def miscounted_upstream(pod, cluster):
    """Whether kube-scheduler, trying victims, subtracts pods that it never counted as spread."""
    victims = [other for other in cluster.placed.values() if other.priority < pod.priority]
    return any(
        constraint.pods.selects(other.namespace, other.label_set.labels, cluster.namespaces)
        for constraint in pod.template.hard_spread
        for other in victims
        if other.terminating or not constraint.pods.labels
    )


def preemption_difference(answer, pod, algorithm):
    """What we would do for a pod that fits nowhere, if kube-scheduler does otherwise."""
    if answer.fits or miscounted_upstream(pod, algorithm.cluster):
        return None
    failure = algorithm.decide(pod)
    if isinstance(failure, Placement):
        return f"fits on {failure.node}"
    # We spread where the harm is equal, and kube-scheduler does not.
    with patch("spread_scheduler.scheduling.preemption.placement_order", return_value=[]):
        ours = preempt_now(pod, failure, algorithm)
    uids = [victim.uid for victim in ours.victims]
    if answer.node:
        same = (ours.node, uids) == (answer.node, answer.victims[answer.node])
    else:
        same = not uids and ours.message == f"{answer.message} preemption: {answer.preemption}"
    return None if same else (ours.message, ours.node, uids)


def disagreements(recordings, difference, settings=AS_IN_KUBERNETES):
    for recording in recordings:
        for answer, pod, algorithm in replay(recording, settings):
            if ours := difference(answer, pod, algorithm):
                yield f"{recording.name}\n  kube-scheduler: {answer}\n  spread-scheduler: {ours}"


def require_none(findings):
    __tracebackhide__ = True
    found = list(findings)
    assert not found, f"{len(found)} disagreements, starting with\n" + "\n".join(found[:5])


def score_pairs(recordings, plugin, priority):
    """For each pod that was scored: the pod and, by node that fits, their scores and ours."""
    for recording in recordings:
        for ranking, pod, algorithm in replay(recording):
            if not ranking.scores:
                continue
            cluster, fits = algorithm.cluster, algorithm.decide(pod).filtered.fits
            names = [cluster.nodes.name(row) for row in np.flatnonzero(fits)]
            assert set(names) == ranking.fits, f"{recording.name} {pod.key}"
            by_node = ranking.scores.get(plugin)
            theirs = np.array([by_node[name] for name in names]) if by_node else None
            ours = priority(CycleState(pod, cluster, algorithm.settings), cluster, fits)
            yield pod, theirs, np.broadcast_to(ours, fits.shape)[fits]
