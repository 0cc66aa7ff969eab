"""Which pods get a zone constraint for the autoscaler, and what it says.

The webhook asks from its own thread, so this reads the cache only in single steps, and adds
nothing to it.
"""

from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.nodes import NodeTable
from spread_scheduler.model import api, taints
from spread_scheduler.model.hints import HARD, SOFT, zone_constraint
from spread_scheduler.model.node import ZONE_LABEL, canonical
from spread_scheduler.model.offers import Offer, listed
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.revision import REVISION_HASH
from spread_scheduler.model.selectors import OWNER, REVISION_OF, AllOf, NodeSelector, admits
from spread_scheduler.model.settings import Settings
from spread_scheduler.model.template import Template
from spread_scheduler.spread.group import SpreadGroup
from spread_scheduler.spread.movability import is_bound_to_a_place

# A StatefulSet's pods are spread together whatever their revision, since each is replaced in turn.
_NOT_SHARED = (
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    REVISION_HASH,
    OWNER,
    REVISION_OF,
)
MAX_LABELS = 100  # the selector repeats them, and must not make the pod too large to store


def shared_labels(pod: Pod) -> dict[str, str]:
    """Those that the other pods of its revision have too."""
    return {key: value for key, value in pod.label_set.labels.items() if key not in _NOT_SHARED}


def constraint_for(pod: Pod, cluster: Cluster, settings: Settings) -> api.SpreadConstraint | None:
    labels = shared_labels(pod)
    if not (0 < len(labels) <= MAX_LABELS and is_due_a_constraint(pod, cluster, settings)):
        return None
    if settings.autoscaling.constraint == "soft":
        return zone_constraint(SOFT, labels)
    return zone_constraint(HARD, labels, max(_zones_for(pod.template, cluster.nodes, settings), 1))


def is_due_a_constraint(pod: Pod, cluster: Cluster, settings: Settings) -> bool:
    """Whether we spread it evenly over zones, and nothing of its own has a say in that."""
    group = SpreadGroup(pod, cluster, settings)
    return (
        settings.autoscaling.constraint != "none"
        and group.owner_kind in ("ReplicaSet", "StatefulSet")
        and group.selectors != "none"
        and ZONE_LABEL in (group.annotated_keys or map(canonical, settings.spread_over))
        and all(each.key != ZONE_LABEL for each in group.shares)
        and ZONE_LABEL not in map(canonical, _node_labels_in(pod.template))
        and not pod.template.affinity  # it goes where those pods are
        and not _is_tied_by_a_volume(pod, cluster)
    )


def hinted(pod: Pod, cluster: Cluster, settings: Settings) -> Pod:
    """A new pod as the webhook would leave it."""
    is_due = pod.is_for(settings) and is_due_a_constraint(pod, cluster, settings)
    when = HARD if settings.autoscaling.constraint == "hard" else SOFT
    return replace(pod, added_constraint=when if is_due else "")


def has_a_zone_constraint(pod: Pod) -> str:
    """The whenUnsatisfiable of the strictest that the autoscaler sees, ours or the pod's own."""
    for when, own in ((HARD, pod.template.hard_spread), (SOFT, pod.template.soft_spread)):
        if when == pod.added_constraint or any(c.topology_key == ZONE_LABEL for c in own):
            return when
    return ""


def _node_labels_in(template: Template) -> Iterator[str]:
    yield from (each.topology_key for each in (*template.hard_spread, *template.soft_spread))
    yield from (each.topology_key for each in (*template.anti_affinity, *template.preferred_terms))
    terms = *(template.node_affinity or ()), *(term for _, term in template.preferred_nodes)
    # By identity: many terms may share one long nodeSelector.
    for each in {id(each): each for term in terms for each in term}.values():
        yield from (part.key for part in (each.parts if isinstance(each, AllOf) else (each,)))


def _is_tied_by_a_volume(pod: Pod, cluster: Cluster) -> bool:
    """A constraint could then only keep the autoscaler from buying the node that it needs."""
    storage = cluster.storage
    for name in pod.mounts.claims if pod.mounts else ():
        if claim := storage.claims.get(f"{pod.namespace}/{name}"):
            volume = storage.volumes.get(claim.volume_name)
            kind = storage.classes.get(claim.storage_class)
            if is_bound_to_a_place(volume) if volume else not (kind and kind.waits_for_pod):
                return True
    return False


def _zones_for(template: Template, nodes: NodeTable, settings: Settings) -> int:
    """How many zones have a node for such a pod, or could."""
    selector, tolerations = template.node_affinity, template.tolerations
    offers: list[Offer] = [*nodes.offers, listed(settings.autoscaling.zones)]
    offered = (
        zone
        for offer in offers
        for zone in offer.values.get(ZONE_LABEL, ())
        if offer.suits(selector, tolerations)
    )
    return len(_zones_with_a_node(nodes, nodes.version, selector, tolerations).union(offered))


@lru_cache(maxsize=64)
def _zones_with_a_node(
    nodes: NodeTable,
    _version: int,
    selector: NodeSelector | None,
    tolerations: tuple[api.Toleration, ...],
) -> frozenset[str]:
    zones: set[str] = set()
    for node in list(nodes.by_name.values()):
        zone = node.labels.get(ZONE_LABEL)
        if zone and zone not in zones and (selector is None or admits(selector, node.labels)):
            lasting = (taint for taint in node.taints if not taints.is_passing(taint))
            if not any(taints.keeps_off(taint, tolerations) for taint in lasting):
                zones.add(zone)
    return frozenset(zones)
