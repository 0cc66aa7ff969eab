"""A cache made of manifests, and the questions that tests ask of it.

Extra keywords are settings, as the settings file spells them.
"""

import msgspec

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.event_handlers import EventHandlers
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.model import api
from spread_scheduler.model.pod import parse_pod
from spread_scheduler.model.settings import parse_settings
from spread_scheduler.scheduling.algorithm import Algorithm, Placement
from spread_scheduler.scheduling.explanation import explain
from tests.objects import uid_of


def wire(obj):
    uid_of(obj)
    return msgspec.convert(obj, getattr(api, obj["kind"]))


def parsed(pod):
    return parse_pod(wire(pod))


class Situation(Cluster):
    def __init__(self):
        super().__init__()
        self.handlers = EventHandlers(self)

    def apply(self, *objects):
        change = ClusterEvent.NONE
        for obj in objects:
            change |= self.handlers.apply(wire(obj)) if isinstance(obj, dict) else self.apply(*obj)
        return change

    def delete(self, obj):
        return self.handlers.delete(uid_of(obj))


def cluster_of(*objects):
    cluster = Situation()
    cluster.apply(*objects)
    return cluster


def algorithm(cluster, **settings):
    return Algorithm(cluster, parse_settings(settings))


def decide(pod, cluster, **settings):
    return algorithm(cluster, **settings).decide(parsed(pod))


def reserve(pod, placement, cluster):
    return cluster.reserve(parsed(pod), placement.node, placement.rank, placement.volumes)


def place(pod, cluster, **settings):
    """Reserves a node for the pod and names it, or gives None if the pod fits nowhere."""
    cluster.apply(pod)
    decision = decide(pod, cluster, **settings)
    if not isinstance(decision, Placement):
        return None
    reserve(pod, decision, cluster)
    return decision.node


def explained(pod, cluster, **settings):
    return explain(parsed(pod), algorithm(cluster, **settings))


def fitting(pod, cluster, **settings):
    return [node.name for node in explained(pod, cluster, **settings).nodes if node.fits]


def scores(priority, pod, cluster, **settings):
    nodes = explained(pod, cluster, **settings).nodes
    return {node.name: node.scores[priority] for node in nodes if node.fits}


def notices(pod, cluster, **settings):
    return dict(decide(pod, cluster, **settings).warnings)
