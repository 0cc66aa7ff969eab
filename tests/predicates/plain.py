"""Each predicate as its definition reads, a node and a pod at a time, on plain manifests.

Nothing here uses the product's code. Quantities are in the few forms that the inventor writes.
"""

from tests.cache.inventions import DRIVER, OLD_ZONE, REGION
from tests.objects import ZONE, uid_of

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def name(obj):
    return obj["metadata"]["name"]


def home(obj):
    return obj["metadata"]["namespace"]


def labels(obj):
    return obj["metadata"].get("labels", {})


def annotation(obj, key):
    return obj["metadata"].get("annotations", {}).get(key)


def terminating(pod):
    return "deletionTimestamp" in pod["metadata"]


def amount(text):
    return int(text[:-2]) * 2**20 if text.endswith("Mi") else int(text.removesuffix("m"))


def requests(pod):
    asked = pod["spec"]["containers"][0]["resources"].get("requests", {})
    return {"pods": 1} | {resource: amount(text) for resource, text in asked.items()}


def offered(node, resource):
    return amount(node["status"]["allocatable"].get(resource, "0"))


def terms(pod, kind, strength=REQUIRED):
    return pod["spec"]["affinity"][kind].get(strength, [])


def constraints(pod, when):
    return [c for c in pod["spec"]["topologySpreadConstraints"] if c["whenUnsatisfiable"] == when]


def meets(expression, found):
    value, values = found.get(expression["key"]), expression.get("values", [])
    number = int(value) if value and value.isdigit() else None
    return {
        "In": lambda: value in values,
        "NotIn": lambda: value not in values,
        "Exists": lambda: value is not None,
        "DoesNotExist": lambda: value is None,
        "Gt": lambda: number is not None and number > int(values[0]),
        "Lt": lambda: number is not None and number < int(values[0]),
    }[expression["operator"]]()


def matches(selector, obj):
    return (
        selector is not None
        and selector.get("matchLabels", {}).items() <= labels(obj).items()
        and all(meets(each, labels(obj)) for each in selector.get("matchExpressions", []))
    )


def admits(term, node):
    results = [meets(each, labels(node)) for each in term.get("matchExpressions", [])]
    results += [meets(each, {"metadata.name": name(node)}) for each in term.get("matchFields", [])]
    return bool(results) and all(results)


def admitted(selector, node):
    return not selector or any(admits(term, node) for term in selector["nodeSelectorTerms"])


def tolerates(pod, taint):
    return any(
        toleration.get("key", taint["key"]) == taint["key"]
        and toleration.get("effect", taint["effect"]) == taint["effect"]
        and (toleration["operator"] == "Exists" or toleration["value"] == taint.get("value"))
        for toleration in pod["spec"]["tolerations"]
    )


def together(key, node, other):
    return key in labels(node) and labels(node)[key] == labels(other).get(key)


def sources(pod, kind):
    return [volume[kind] for volume in pod["spec"]["volumes"] if kind in volume]


class Plain:
    """One pod against a world. Each rule is named as the product's is, and says if a node fits."""

    def __init__(self, pod, world, gone=(), added=()):
        self.pod, self.world = pod, world
        self.nodes = world.all("Node")
        reserved = {uid: placement.node for uid, placement in world.reservations.items()}
        self.placed = [
            (other, node)
            for other in world.pods()
            if (
                node := world.get(
                    "Node", other["spec"].get("nodeName", reserved.get(uid_of(other)))
                )
            )
            and uid_of(other) not in gone
        ] + list(added)
        self.gone = gone

    def on(self, node):
        return [other for other, there in self.placed if there is node]

    def rivals(self, node):
        return [
            other
            for other in self.world.waiting()
            if self.world.nomination(other) == name(node)
            and other["spec"]["priority"] >= self.pod["spec"]["priority"]
            and uid_of(other) != uid_of(self.pod)
        ]

    def selects(self, term, owner, other):
        named, selector = term.get("namespaces", []), term.get("namespaceSelector")
        if not named and selector is None:
            named = [home(owner)]
        namespace = self.world.get("Namespace", home(other)) or {"metadata": {}}
        in_scope = home(other) in named or matches(selector, namespace)
        return in_scope and matches(term.get("labelSelector"), other)

    def views(self, node):
        """With and without the pods that are nominated to the node."""
        awaited = [(rival, node) for rival in self.rivals(node)]
        return [self, Plain(self.pod, self.world, self.gone, awaited)] if awaited else [self]

    def fits(self, node):
        return self.claims_usable() and all(
            rule(view, node) for view in self.views(node) for rule in RULES.values()
        )

    def not_cordoned(self, node):
        cordon = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
        return not node["spec"]["unschedulable"] or tolerates(self.pod, cordon)

    def taints_tolerated(self, node):
        taints = node["spec"]["taints"]
        return all(t["effect"] == "PreferNoSchedule" or tolerates(self.pod, t) for t in taints)

    def node_affinity(self, node):
        selected = self.pod["spec"]["nodeSelector"].items() <= labels(node).items()
        return selected and admitted(terms(self.pod, "nodeAffinity"), node)

    def ports_free(self, node):
        def clash(ours, theirs):
            addresses = {ours.get("hostIP"), theirs.get("hostIP")}
            same = all(ours[field] == theirs[field] for field in ("hostPort", "protocol"))
            return same and (len(addresses) == 1 or None in addresses)

        return not any(
            clash(ours, theirs)
            for ours in self.pod["spec"]["containers"][0]["ports"]
            for other in self.on(node)
            for theirs in other["spec"]["containers"][0]["ports"]
        )

    def enough_resources(self, node):
        there = {uid_of(p): p for p in [*self.on(node), *self.rivals(node), self.pod]}.values()
        return all(
            sum(requests(p).get(resource, 0) for p in there) <= offered(node, resource)
            for resource in requests(self.pod)
        )

    def spread_counts(self, constraint):
        """The matching pods in each domain that counts."""
        selector, key = constraint["labelSelector"], constraint["topologyKey"]
        keys = constraint.get("matchLabelKeys", [])
        own = {k: value for k, value in labels(self.pod).items() if k in keys}
        empty = not own and not any(selector.values())
        peers = constraints(self.pod, constraint["whenUnsatisfiable"])
        counts = {}
        for node in self.nodes:
            if (
                all(peer["topologyKey"] in labels(node) for peer in peers)
                and (constraint.get("nodeAffinityPolicy") == "Ignore" or self.node_affinity(node))
                and (constraint.get("nodeTaintsPolicy") != "Honor" or self.taints_tolerated(node))
            ):
                counts[labels(node)[key]] = counts.get(labels(node)[key], 0) + sum(
                    matches(selector, other) and own.items() <= labels(other).items()
                    for other in self.on(node)
                    if home(other) == home(self.pod) and not terminating(other) and not empty
                )
        return counts

    def within_skew(self, node):
        for constraint in constraints(self.pod, "DoNotSchedule"):
            counts = self.spread_counts(constraint)
            fewest = min(counts.values()) if len(counts) >= constraint.get("minDomains", 1) else 0
            domain = labels(node).get(constraint["topologyKey"])
            after = counts.get(domain, 0) + matches(constraint["labelSelector"], self.pod)
            if domain is None or after - fewest > constraint["maxSkew"]:
                return False
        return True

    def near_wanted_pods(self, node):
        required = terms(self.pod, "podAffinity")
        keys = [term["topologyKey"] for term in required]

        def wanted(other):
            return all(self.selects(term, self.pod, other) for term in required)

        hosts = [there for other, there in self.placed if wanted(other)]
        if wanted(self.pod) and not any(key in labels(there) for there in hosts for key in keys):
            return all(key in labels(node) for key in keys)
        return all(any(together(key, node, there) for there in hosts) for key in keys)

    def repelled(self, node, combine):
        required = terms(self.pod, "podAntiAffinity")
        return bool(required) and any(
            combine(
                self.selects(term, self.pod, other) and together(term["topologyKey"], node, there)
                for term in required
            )
            for other, there in self.placed
        )

    def apart_from_repelled_pods(self, node):
        combine = all if self.world.settings["antiAffinityTerms"] == "all" else any
        return not self.repelled(node, combine)

    def not_repelled(self, node):
        return not any(
            self.selects(term, other, self.pod) and together(term["topologyKey"], node, there)
            for other, there in self.placed
            for term in terms(other, "podAntiAffinity")
        )

    def disks_free(self, node):
        return all(
            ours["readOnly"] and theirs["readOnly"]
            for ours in sources(self.pod, "iscsi")
            for other in self.on(node)
            for theirs in sources(other, "iscsi")
        )

    def claims(self, pod):
        names = dict.fromkeys(s["claimName"] for s in sources(pod, "persistentVolumeClaim"))
        return [self.world.get("PersistentVolumeClaim", each, home(pod)) for each in names]

    def volume_of(self, claim):
        return self.world.get("PersistentVolume", claim["spec"].get("volumeName"))

    def class_of(self, claim):
        return self.world.get("StorageClass", claim["spec"]["storageClassName"])

    def claims_usable(self):
        def usable(claim):
            if "volumeName" in claim["spec"]:
                return annotation(claim, "pv.kubernetes.io/bind-completed") and self.volume_of(
                    claim
                )
            return (self.class_of(claim) or {}).get("volumeBindingMode") == "WaitForFirstConsumer"

        return all(claim and usable(claim) for claim in self.claims(self.pod))

    def claims_free(self, node):
        return not any(
            claim["spec"]["accessModes"] == ["ReadWriteOncePod"] and claim in self.claims(other)
            for claim in self.claims(self.pod)
            for other, _ in self.placed
        )

    def attachments(self, pod):
        return {
            name(self.volume_of(claim) or claim)
            for claim in filter(None, self.claims(pod))
            if self.volume_of(claim) or (self.class_of(claim) or {}).get("provisioner") == DRIVER
        }

    def attachable(self, node):
        csi_node = self.world.get("CSINode", name(node))
        mounted = {each for other in self.on(node) for each in self.attachments(other)}
        new = self.attachments(self.pod) - mounted
        leftovers = {
            spec["source"]["persistentVolumeName"]
            for spec in (each["spec"] for each in self.world.all("VolumeAttachment"))
            if spec["nodeName"] == name(node)
            and self.world.get("PersistentVolume", spec["source"]["persistentVolumeName"])
        }
        if not csi_node or not new:
            return True
        limit = csi_node["spec"]["drivers"][0]["allocatable"]["count"]
        return len(mounted | leftovers) + len(new) <= limit

    def volume_zone(self, node):
        found = labels(node)
        return not found.keys() & {ZONE, OLD_ZONE, REGION} or all(
            found.get(key, found.get(ZONE)) in zones.split("__")
            for volume in filter(None, map(self.volume_of, self.claims(self.pod)))
            for key, zones in labels(volume).items()
        )

    def provisionable(self, claim, node):
        storage_class, driver = self.class_of(claim), self.world.get("CSIDriver", DRIVER)
        topologies = storage_class.get("allowedTopologies")
        allowed = not topologies or (
            labels(node).get(ZONE) in topologies[0]["matchLabelExpressions"][0]["values"]
        )
        roomy = not (driver and driver["spec"]["storageCapacity"]) or any(
            matches(each["nodeTopology"], node) and amount(each["capacity"]) >= asked(claim)
            for each in self.world.all("CSIStorageCapacity")
        )
        return storage_class["provisioner"] == DRIVER and allowed and roomy

    def candidates(self, claim, promised):
        """The volumes that an unbound claim could have, best first."""
        suiting = [
            volume
            for volume in sorted(
                self.world.all("PersistentVolume"), key=lambda v: (size(v), name(v))
            )
            if size(volume) >= asked(claim)
            and volume["spec"]["storageClassName"] == claim["spec"]["storageClassName"]
        ]
        reference = {"namespace": home(claim), "name": name(claim)}
        return [v for v in suiting if v["spec"].get("claimRef") == reference][:1] or [
            volume
            for volume in suiting
            if "claimRef" not in volume["spec"]
            and volume["status"]["phase"] == "Available"
            and volume["spec"]["accessModes"] == claim["spec"]["accessModes"]
            and name(volume) not in promised
        ]

    def promises(self):
        return [choice for each in self.world.reservations.values() for choice in each.volumes]

    def volumes_bindable(self, node):
        """For claims that no reservation has made a promise to."""
        taken = [choice.volume.name for choice in self.promises() if choice.volume]
        for claim in sorted(self.claims(self.pod), key=asked):
            selected = annotation(claim, "volume.kubernetes.io/selected-node")
            if volume := self.volume_of(claim):
                fits = reaches(volume, node)
            elif selected:
                fits = selected == name(node) and self.provisionable(claim, node)
            else:
                found = [v for v in self.candidates(claim, taken) if reaches(v, node)]
                taken += map(name, found[:1])
                fits = found or self.provisionable(claim, node)
            if not fits:
                return False
        return True

    def shares_a_promised_claim(self):
        promised = {choice.claim.uid for choice in self.promises()}
        return any(claim and uid_of(claim) in promised for claim in self.claims(self.pod))


def asked(claim):
    return amount(claim["spec"]["resources"]["requests"]["storage"])


def size(volume):
    return amount(volume["spec"]["capacity"]["storage"])


def reaches(volume, node):
    return admitted(volume["spec"].get("nodeAffinity", {}).get("required"), node)


RULES = {
    rule.__name__: rule
    for rule in (
        Plain.not_cordoned,
        Plain.taints_tolerated,
        Plain.node_affinity,
        Plain.ports_free,
        Plain.enough_resources,
        Plain.disks_free,
        Plain.claims_free,
        Plain.attachable,
        Plain.volumes_bindable,
        Plain.volume_zone,
        Plain.within_skew,
        Plain.near_wanted_pods,
        Plain.apart_from_repelled_pods,
        Plain.not_repelled,
    )
}
