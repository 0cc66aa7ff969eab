"""A node, without the parts of its status that change all the time."""

import re
from sys import intern

from msgspec import Struct

from spread_scheduler.model import api
from spread_scheduler.model.quantity import amounts
from spread_scheduler.model.selectors import NODE_NAME, Labels

ZONE_LABEL = "topology.kubernetes.io/zone"
HOST_LABEL = "kubernetes.io/hostname"
REGION_LABEL = "topology.kubernetes.io/region"
OLDER_LABELS = {
    ZONE_LABEL: "failure-domain.beta.kubernetes.io/zone",
    REGION_LABEL: "failure-domain.beta.kubernetes.io/region",
}
# Not a legal label key. It stands for region and zone together, in either spelling.
ZONE = ":zone"
NO_ZONE = "(no zone)"

_DECIMAL = re.compile("0|-?[1-9][0-9]{0,18}")


def canonical(key: str) -> str:
    return ZONE_LABEL if key == OLDER_LABELS[ZONE_LABEL] else key


class Node(Struct, frozen=True, gc=False):
    name: str
    labels: Labels  # with the name under NODE_NAME, and the zone, if it has one, under ZONE
    taints: tuple[api.Taint, ...]
    cordoned: bool
    allocatable: dict[str, int]
    images: dict[str, int]  # bytes, by name
    features: frozenset[str] = frozenset()  # those that its kubelet declares
    created: str = ""

    @property
    def zone(self) -> str:
        return self.labels.get(ZONE, "")


def parse_node(node: api.Node) -> Node:
    name = intern(node.metadata.name)
    labels = {intern(key): intern(value) for key, value in node.metadata.labels.items()}
    region, zone = (
        labels.get(key) or labels.get(OLDER_LABELS[key], "") for key in (REGION_LABEL, ZONE_LABEL)
    )
    if region or zone:
        labels[ZONE] = intern(f"{region}/{zone}" if region else zone)
    labels[NODE_NAME] = name
    return Node(
        name=name,
        labels=labels,
        taints=node.spec.taints,
        cordoned=node.spec.unschedulable,
        allocatable=amounts(node.status.allocatable),
        images={
            intern(image_name): image.size_bytes
            for image in node.status.images
            for image_name in image.names or ()
        },
        features=frozenset(map(intern, node.status.declared_features)),
        created=node.metadata.creation_timestamp or "",
    )


def tolerated(taint: api.Taint, tolerations: tuple[api.Toleration, ...]) -> bool:
    return any(
        toleration.effect in ("", taint.effect)
        and toleration.key in ("", taint.key)
        and _accepts(toleration, taint.value)
        for toleration in tolerations
    )


def _accepts(toleration: api.Toleration, value: str) -> bool:
    match toleration.operator:
        case "Exists":
            return True
        case "" | "Equal":
            return value == toleration.value
        case "Gt" if _is_int64(value) and _is_int64(toleration.value):
            return int(value) > int(toleration.value)
        case "Lt" if _is_int64(value) and _is_int64(toleration.value):
            return int(value) < int(toleration.value)
    return False


def _is_int64(text: str) -> bool:
    """Kubernetes allows no plus sign and no leading zero here."""
    return bool(_DECIMAL.fullmatch(text)) and -(2**63) <= int(text) < 2**63
