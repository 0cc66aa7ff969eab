"""A cluster under a node autoscaler: the same to a scenario, be that a stand-in or the real one."""

from collections import Counter
from dataclasses import replace

from spread_scheduler.sandbox.autoscalers.state import State
from spread_scheduler.sandbox.autoscalers.supply import CAPACITY_TYPE
from spread_scheduler.sandbox.drains import counting_ready_pods
from spread_scheduler.sandbox.manifests import ZONE
from tests.cluster.observe import eventually_passes

TIMEOUT = 400


class AutoscaledCluster:
    """An `app` is the pods that have this value for the label `app`, in any namespace."""

    def __init__(self, api, autoscaling):
        self._api = api
        self._autoscaling = autoscaling
        self.machines = autoscaling.machines

    def offer(self, offerings):
        self._change(offerings=offerings, sold_out=self._supply.sold_out & set(offerings))

    def limit(self, cpus):
        """None lifts the limit."""
        self._change(cpu_limit=cpus)

    def confine(self, *zones):
        """With no zone, the pool may use all again."""
        self._change(pool_zones=zones)

    def sell_out(self, *where):
        """These zones and capacity types sell no node from now on, and all others do."""
        known = {word for each in self._supply.offerings for word in _places(each)}
        assert known >= set(where), f"only {sorted(known)} are offered"
        sold_out = [each for each in self._supply.offerings if _places(each) & set(where)]
        self._change(sold_out=frozenset(sold_out))

    def restock(self):
        self.sell_out()

    def drift(self):
        """Karpenter replaces every node. cluster-autoscaler knows no drift."""
        self._change(image=self._supply.image + 1)

    def await_pods(self, pending=0):
        """Waits until the controllers have made their pods, and all but `pending` are Ready."""
        eventually_passes(lambda: self._assert_pods(State.read(self._api), pending), TIMEOUT)

    def rest(self, pending=0):
        """Waits for that, and until the autoscaler has nothing more to buy or to remove.

        The scheduler may yet move a pod: wait for the counts that you expect, and then call this.
        """

        def is_at_rest():
            state = State.read(self._api)
            is_done = self._autoscaling.is_done_with(state)
            self._assert_pods(state, pending)
            assert not any(node.is_booting for node in state.nodes)
            assert is_done, "the autoscaler is still at work"

        eventually_passes(is_at_rest, TIMEOUT)

    def per_zone(self, app="web"):
        """Bound pods in each zone that is offered, in the order of the zones' names."""
        counts = self._per(ZONE, app)
        return [counts[zone] for zone in sorted({each.zone for each in self._supply.offerings})]

    def per_capacity_type(self, app="web"):
        return dict(self._per(CAPACITY_TYPE, app))

    def cpus(self):
        return State.read(self._api).cpus

    def counting_ready(self, app="web"):
        return counting_ready_pods(self._api, lambda pod: pod.label_set.labels.get("app") == app)

    @property
    def _supply(self):
        return self._autoscaling.supply

    def _change(self, **fields):
        self._autoscaling.apply(replace(self._supply, **fields))

    def _per(self, key, app):
        state = State.read(self._api)
        return Counter(
            node.labels.get(key)
            for node in state.nodes
            for pod in state.pods_on(node)
            if pod.labels.get("app") == app
        )

    def _assert_pods(self, state, pending):
        self._autoscaling.require_running()
        for kind in ("Deployment", "ReplicaSet", "StatefulSet"):
            for each in self._api.list(kind, None):
                status, name = each["status"], f"{kind} {each['metadata']['name']}"
                assert status.get("observedGeneration") == each["metadata"]["generation"], name
                assert pending or status.get("replicas", 0) == each["spec"]["replicas"], name
                assert pending or status.get("readyReplicas", 0) == each["spec"]["replicas"], name
        assert not [pod.name for pod in state.pods if pod.is_terminating]
        assert not [pod.name for pod in state.pods if pod.node and not pod.is_ready]
        assert [pod.wants_a_node for pod in state.pending] == [True] * pending
        assert state == State.read(self._api)


def _places(offering):
    return {offering.zone, offering.capacity_type}
