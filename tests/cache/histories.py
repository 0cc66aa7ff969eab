"""Random histories of a cluster, told to a cache and recorded beside it as plain manifests.

Hypothesis draws one seed for the start and one for each step. That is many times quicker than
drawing each field, and it can still shrink a history by leaving steps out.
"""

from copy import deepcopy
from itertools import count

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.scheduling.algorithm import Placement
from tests.cache.inventions import CLAIMS, DRIVER, NODES, VOLUMES, Inventor
from tests.objects import uid_of
from tests.situations import algorithm, cluster_of, parsed, reserve

_SEEDS = st.integers(0, 2**32)


def for_histories(examples):
    """Calls the test with `start` and `steps`."""
    seeded = settings(
        max_examples=examples, derandomize=True, deadline=None, suppress_health_check=HealthCheck
    )
    return lambda test: seeded(given(start=_SEEDS, steps=st.lists(_SEEDS, min_size=20))(test))


def _key(obj):
    metadata = obj["metadata"]
    if obj["kind"] == "Pod":
        return metadata["uid"]
    return obj["kind"], metadata.get("namespace"), metadata["name"]


class World:
    def __init__(self, start, probes=6):
        self.cluster = cluster_of()
        self.objects = {}
        self.reservations = {}  # placements, by the pod's uid
        self.our_nominations = {}
        self.superseded = []  # namesakes' predecessors, whose deletion the cache has yet to see
        self._uids = map(str, count())
        self._start = start
        self.dice = dice = Inventor(start)
        self.settings = {
            "antiAffinityTerms": dice.one("all", "all", "any"),
            "spreadSelectors": dice.one("all", "all", "all", "any", "any", "none"),
            "serviceAntiAffinityLabel": "rack",
        }
        self.algorithm = algorithm(self.cluster, **self.settings)
        # Pods to ask about. They are no part of the cluster, so they never change.
        self.probes = [
            self._new(dice.pod(zeal=0.35, priority=dice.one(0, 1, 3, 3))) for _ in range(probes)
        ]
        for obj in [
            *map(dice.node, NODES[: dice.randint(2, 5)]),
            *map(dice.claim, CLAIMS),
            *map(dice.volume, VOLUMES),
            *map(dice.storage_class, ["local", "network"]),
            *(invent() for invent in [dice.service, dice.namespace, dice.csi_node] * 3),
            *(dice.pod(on=dice.choice(NODES[:4])) for _ in range(dice.randint(2, 10))),
            *(dice.pod(zeal=0.25) for _ in range(3)),
        ]:
            self._put(self._new(obj))

    def _new(self, obj):
        obj["metadata"]["uid"] = next(self._uids)
        return obj

    def all(self, kind):
        return [obj for obj in self.objects.values() if obj["kind"] == kind]

    def get(self, kind, name, namespace=None):
        return self.objects.get((kind, namespace, name))

    def pods(self):
        return [pod for pod in self.all("Pod") if pod["status"].get("phase") != "Succeeded"]

    def unbound(self):
        return [pod for pod in self.pods() if "nodeName" not in pod["spec"]]

    def waiting(self):
        return [
            pod
            for pod in self.unbound()
            if uid_of(pod) not in self.reservations and "deletionTimestamp" not in pod["metadata"]
        ]

    def nomination(self, pod):
        return self.our_nominations.get(uid_of(pod), pod["status"].get("nominatedNodeName", ""))

    def afresh(self):
        """A cache that has seen the present state only, and in another order."""
        objects = list(self.objects.values())
        Inventor(self._start).shuffle(objects)
        cluster = cluster_of(objects)
        for uid, placement in self.reservations.items():
            reserve(self.objects[uid], placement, cluster)
        for uid, node in self.our_nominations.items():
            cluster.nominate(uid, node)
        return cluster

    def step(self, seed):
        """One event, and the change that the cache reported for it."""
        self.dice = Inventor(f"{self._start} {seed} {next(self._uids)}")
        steps = {
            self._add_pod: 4,
            self._update_pod: 4,
            self._delete_pod: 3,
            self._add_or_update_other: 6,
            self._update_node_status: 1,
            self._delete_other: 2,
            self._delete_superseded: 1,
            self._reserve: 3,
            self._release: 1,
            self._bind: 2,
            self._nominate: 2,
            self._trust_nominations: 0.3,
        }
        return self.dice.choices(list(steps), list(steps.values()))[0]() or ClusterEvent.NONE

    def _pick(self, objects):
        return deepcopy(self.dice.choice(objects)) if objects else None

    def _put(self, obj):
        old = self.objects.get(_key(obj))
        if old and uid_of(old) != uid_of(obj):
            self.superseded.append(old)
        self.objects[_key(obj)] = obj
        return self.cluster.apply(obj)

    def _settle(self, pod):
        self.reservations.pop(uid_of(pod), None)
        self.our_nominations.pop(uid_of(pod), None)

    def delete(self, obj):
        del self.objects[_key(obj)]
        self._settle(obj)
        return self.cluster.delete(obj)

    def _add_pod(self):
        return self._put(self._new(self.dice.pod(on=self.dice.maybe(0.6, self.dice.choice(NODES)))))

    def _update_pod(self):
        dice, pod = self.dice, self._pick(self.pods())
        if not pod:
            return None
        match dice.one("label", "label", "terminate", "finish", "resize", "nominate", "ready"):
            case "label":
                pod["metadata"]["labels"] = dice.labels()
            case "terminate":
                pod["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z"
                self.our_nominations.pop(uid_of(pod), None)
            case "finish":
                pod["status"]["phase"] = "Succeeded"
                self._settle(pod)
            case "resize":
                pod["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "250m"}}
            case "nominate":
                pod["status"]["nominatedNodeName"] = dice.one("", *NODES)
            case "ready":
                pod["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
        return self._put(pod)

    def _delete_pod(self):
        pod = self._pick(self.all("Pod"))
        return pod and self.delete(pod)

    def _add_or_update_other(self):
        obj = self._new(self.dice.other())
        if _key(obj) in self.objects and self.dice.random() < 0.7:
            obj["metadata"]["uid"] = uid_of(self.objects[_key(obj)])
        return self._put(obj)

    def _update_node_status(self):
        node = self._pick(self.all("Node"))
        return node and self._put(node | {"status": self.dice.node()["status"]})

    def _delete_other(self):
        others = [obj for obj in self.objects.values() if obj["kind"] != "Pod"]
        obj = self._pick(self.dice.one(others, self.all("Node")))
        return obj and self.delete(obj)

    def _delete_superseded(self):
        return self.superseded and self.cluster.delete(self.superseded.pop(0))

    def _reserve(self):
        pod = self._pick(self.waiting())
        decision = pod and self.algorithm.decide(parsed(pod))
        if not isinstance(decision, Placement):
            return None
        self.reservations[uid_of(pod)] = decision
        return reserve(pod, decision, self.cluster)

    def _release(self):
        uid = self._pick(list(self.reservations))
        self.reservations.pop(uid, None)
        return uid and self.cluster.release(uid)

    def _bind(self):
        """Where it was reserved, or else where someone else saw fit."""
        reserved = [self.objects[uid] for uid in self.reservations]
        pod = self._pick(self.dice.one(reserved, self.unbound()))
        if not pod:
            return None
        placement = self.dice.maybe(0.7, self.reservations.get(uid_of(pod)))
        pod["spec"]["nodeName"] = placement.node if placement else self.dice.choice(NODES)
        pod["metadata"]["annotations"] = placement.annotations if placement else {}
        self._settle(pod)
        return self._put(pod)

    def _nominate(self):
        pod = self._pick(self.waiting())
        if not pod:
            return None
        node = self.our_nominations[uid_of(pod)] = self.dice.one("", *NODES[:4])
        return self.cluster.nominate(uid_of(pod), node)

    def _trust_nominations(self):
        self.our_nominations.clear()
        self.cluster.trust_nominations()
        return ClusterEvent.NODES  # with which the operator begins each term as leader


def lived(start, steps, probes=6):
    """A world after its history, with decisions on the way to fill the counts and the memos."""
    world = World(start, probes)
    asked = [parsed(probe) for probe in world.probes]
    for number, seed in enumerate(steps):
        world.algorithm.decide(asked[number % probes])
        world.cluster.attachments.headroom(DRIVER)
        world.step(seed)
    return world
