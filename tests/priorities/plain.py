"""Each priority as its definition reads, a node at a time, on plain manifests."""

from itertools import count
from math import log

from tests.cache.inventions import OLD_ZONE, REGION
from tests.objects import ZONE, uid_of
from tests.predicates.plain import (
    PREFERRED,
    Plain,
    admits,
    annotation,
    constraints,
    home,
    labels,
    matches,
    name,
    offered,
    requests,
    terminating,
    terms,
    together,
    tolerates,
)

MIB = 2**20


def room(n, most):
    return 100 * (most - n) / most if most else 100


def zone(node):
    found = labels(node)
    return found.get(REGION), found.get(ZONE, found.get(OLD_ZONE))


def has_zone(node):
    return any(zone(node))


def owner(pod):
    return next((ref["uid"] for ref in pod["metadata"].get("ownerReferences", [])), None)


def preferences(pod):
    return [
        (sign * each["weight"], each["podAffinityTerm"])
        for sign, kind in [(1, "podAffinity"), (-1, "podAntiAffinity")]
        for each in terms(pod, kind, PREFERRED)
    ]


def selector_of(obj):
    selector = obj["spec"]["selector"]
    return selector.get("matchLabels", selector)


class PlainScores(Plain):
    def __init__(self, pod, world, fitting):
        super().__init__(pod, world)
        self.fitting = fitting
        self.mode = world.settings["spreadSelectors"]
        self.running = [(other, there) for other, there in self.placed if not terminating(other)]

    def selected(self, obj, pod):
        return home(obj) == home(pod) and matches({"matchLabels": selector_of(obj)}, pod)

    def selecting(self, *kinds):
        found = [obj for kind in kinds for obj in self.world.all(kind) if selector_of(obj)]
        return sorted((obj for obj in found if self.selected(obj, self.pod)), key=name)

    def is_sibling(self, other):
        kinds = "Service", "ReplicationController", "ReplicaSet", "StatefulSet"
        results = [self.selected(obj, other) for obj in self.selecting(*kinds)]
        results += [owner(other) == owner(self.pod)] if owner(self.pod) else []
        return {"all": results and all(results), "any": any(results), "none": False}[self.mode]

    def is_member(self, other):
        if owner(self.pod) and self.mode == "all":
            return owner(other) == owner(self.pod)
        return self.is_sibling(other)

    def selects_itself(self, constraint):
        selector = constraint.get("labelSelector")
        return bool(selector and any(selector.values()) and matches(selector, self.pod))

    def constrains(self, constraint, other):
        keys = [key for key in constraint.get("matchLabelKeys") or [] if key in labels(self.pod)]
        same = all(labels(other).get(key) == labels(self.pod)[key] for key in keys)
        return same and matches(constraint["labelSelector"], other)

    def in_group(self, other):
        repelling = terms(self.pod, "podAntiAffinity")
        repelling = repelling + [term for weight, term in preferences(self.pod) if weight < 0]
        return self.mode != "none" and (
            any(self.selected(service, other) for service in self.selecting("Service"))
            or any(self.selects(term, self.pod, other) for term in repelling)
            or any(
                home(other) == home(self.pod) and self.constrains(each, other)
                for each in filter(self.selects_itself, constraints(self.pod, "ScheduleAnyway"))
            )
        )

    def room_in(self, domain, counted, node, among):
        hosts = [domain(there) for other, there in self.running if counted(other)]
        return room(hosts.count(domain(node)), max(hosts.count(domain(each)) for each in among))

    def anti_affinity_terms(self, node):
        return 0 if self.repelled(node, any) else 100

    def zone_balance(self, node):
        return self.room_in(zone, self.is_member, node, self.nodes)

    def host_balance(self, node):
        return self.room_in(name, self.is_member, node, self.nodes)

    def group_balance(self, node):
        return self.room_in(zone, self.in_group, node, self.nodes)

    def group_balance_by_host(self, node):
        return self.room_in(name, self.in_group, node, self.nodes)

    def selector_spread(self, node):
        on_node = self.room_in(name, self.is_sibling, node, self.nodes)
        if not has_zone(node):
            return on_node
        in_zone = self.room_in(zone, self.is_sibling, node, filter(has_zone, self.nodes))
        return on_node / 3 + 2 * in_zone / 3

    def service_anti_affinity(self, node):
        first = self.selecting("Service")[:1]
        hosts = [there for other, there in self.running for s in first if self.selected(s, other)]
        near = sum(together("rack", node, there) for there in hosts)
        return room(near, len(hosts)) if "rack" in labels(node) else 0

    def rank(self, pod):
        if placement := self.world.reservations.get(uid_of(pod)):
            return placement.rank
        return int(annotation(pod, "spread-scheduler/zone-rank") or -1)

    def free_rank(self, node):
        held = [
            self.rank(other)
            for other, there in self.running
            if owner(other) == owner(self.pod) and zone(there) == zone(node)
        ]
        return next(rank for rank in count() if rank + 11 not in held)

    def zone_rank(self, node):
        if not owner(self.pod) or self.mode == "none":
            return 100
        return room(self.free_rank(node), max(map(self.free_rank, self.nodes)))

    def taint_toleration(self, node):
        def discouraging(node):
            taints = [t for t in node["spec"]["taints"] if t["effect"] == "PreferNoSchedule"]
            return sum(not tolerates(self.pod, taint) for taint in taints)

        return room(discouraging(node), max(map(discouraging, self.fitting)))

    def preferred_node_affinity(self, node):
        def weight(node):
            preferred = terms(self.pod, "nodeAffinity", PREFERRED)
            return sum(each["weight"] for each in preferred if admits(each["preference"], node))

        most = max(map(weight, self.fitting))
        return 100 * weight(node) / most if most else 0

    def stretched(self, ties, node):
        """`ties` has a weight, a topology key and a node for each pod that pulls or pushes."""

        def pull(node):
            return sum(weight for weight, key, there in ties if together(key, node, there))

        low, high = min(map(pull, self.fitting)), max(map(pull, self.fitting))
        return 100 * (pull(node) - low) / (high - low) if high > low else 0

    def inter_pod_affinity(self, node):
        ties = [
            (weight, term["topologyKey"], there)
            for weight, term in preferences(self.pod)
            if weight > 0 or not self.selects(term, self.pod, self.pod)
            for other, there in self.placed
            if self.selects(term, self.pod, other)
        ]
        return self.stretched(ties, node)

    def existing_pod_affinity(self, node):
        ties = [
            (weight, term["topologyKey"], there)
            for other, there in self.placed
            for weight, term in preferences(other) + [(1, t) for t in terms(other, "podAffinity")]
            if self.selects(term, other, self.pod)
        ]
        return self.stretched(ties, node)

    def topology_spread(self, node):
        soft = [c for c in constraints(self.pod, "ScheduleAnyway") if not self.selects_itself(c)]
        scored = [n for n in self.fitting if all(c["topologyKey"] in labels(n) for c in soft)]

        def crowding(node, constraint):
            key = constraint["topologyKey"]
            pods = self.spread_counts(constraint).get(labels(node)[key], 0)
            domains = {labels(each)[key] for each in scored}
            return pods * log(len(domains) + 2) + constraint["maxSkew"] - 1

        raw = {name(each): sum(crowding(each, c) for c in soft) for each in scored}
        return room(raw[name(node)] - min(raw.values()), max(raw.values())) if node in scored else 0

    def used(self, node, resource, stand_in=0):
        total = sum(requests(pod).get(resource, stand_in) for pod in [*self.on(node), self.pod])
        return min(total / offered(node, resource), 1)

    def least_allocated(self, node):
        return 100 - 50 * (self.used(node, "cpu", 100) + self.used(node, "memory", 200 * MIB))

    def balanced_allocation(self, node):
        if not requests(self.pod).keys() & {"cpu", "memory"}:
            return 0
        return 100 - 50 * abs(self.used(node, "cpu") - self.used(node, "memory"))

    def image_locality(self, node):
        def size(node):
            wanted = self.pod["spec"]["containers"][0]["image"]
            return sum(i["sizeBytes"] for i in node["status"]["images"] if wanted in i["names"])

        share = sum(size(each) > 0 for each in self.nodes) / len(self.nodes)
        return 100 * (min(max(size(node) * share / MIB, 23), 1000) - 23) / (1000 - 23)


# Those that are not here are checked by their results, in tests/spread.
RULES = {
    "AntiAffinityTerms": PlainScores.anti_affinity_terms,
    "RecentFailures": lambda *_: 100,  # no node fails a pod in these histories
    "TaintToleration": PlainScores.taint_toleration,
    "NodeAffinity": PlainScores.preferred_node_affinity,
    "InterPodAffinity": PlainScores.inter_pod_affinity,
    "ZoneBalance": PlainScores.zone_balance,
    "ZoneRank": PlainScores.zone_rank,
    "HostBalance": PlainScores.host_balance,
    "PodTopologySpread": PlainScores.topology_spread,
    "GroupBalance": PlainScores.group_balance,
    "GroupBalance(host)": PlainScores.group_balance_by_host,
    "SelectorSpread": PlainScores.selector_spread,
    "ServiceAntiAffinity": PlainScores.service_anti_affinity,
    "ExistingPodAffinity": PlainScores.existing_pod_affinity,
    "LeastAllocated": PlainScores.least_allocated,
    "BalancedAllocation": PlainScores.balanced_allocation,
    "ImageLocality": PlainScores.image_locality,
}


def tiers(names):
    """Each tier's weights. `names` has the priorities that are on, the levels' in their order."""
    mixing = [n for n in names if n.startswith(("ZoneMix", "LevelMix"))]
    of_levels = [n for n in names if n.startswith(("Zone", "Level", "Unneeded", "Host"))]
    evenness = [{n: 1} for n in of_levels if n not in mixing]
    own = ("PodTopologySpread(", "SelfAntiAffinity(", "SecondNode")
    return [
        {"AntiAffinityTerms": 1},
        {"RecentFailures": 1},
        *({n: 1} for n in names if n.startswith(own)),
        {"TaintToleration": 3, "NodeAffinity": 2, "InterPodAffinity": 2, "PodTopologySpread": 2},
        *evenness,
        *({n: 1} for n in names if n.startswith("GroupBalance")),
        *({n: 1} for n in mixing),
        {"SelectorSpread": 1, "ServiceAntiAffinity": 1},
        {
            "ExistingPodAffinity": 2,
            "LeastAllocated": 1,
            "BalancedAllocation": 1,
            "ImageLocality": 1,
        },
    ]
