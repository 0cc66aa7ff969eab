"""Random classes, drivers, volumes and claims, and random ways for a pod to mount them."""

import itertools

from spread_scheduler.model.storage import SELECTED_NODE
from spread_scheduler.sandbox.manifests import present
from tests.cluster.differential.dice import OLD_ZONE, RACK, REGION, ZONES
from tests.objects import (
    HOST,
    ZONE,
    claim,
    expression,
    manifest,
    match,
    node_term,
    storage_class,
    volume,
)

PLAIN, METERED, EBS = "plain.example.com", "metered.example.com", "ebs.csi.aws.com"
DRIVERS = [PLAIN, PLAIN, METERED, EBS]
WAITING_CLASSES = ["local", "local", "local", "zonal", "metered", "metered", "in-tree"]
GOING = {"deletionTimestamp": "2030-01-01T00:00:00Z", "finalizers": ["example.com/hold"]}


class RandomStorage:
    """`objects` grows as pods ask for claims."""

    def __init__(self, dice, node_names):
        self._dice = dice
        self._node_names = node_names
        self._serial = itertools.count(1)
        self._claims_in = {}
        self._bound_volumes = []
        self._for_one_pod, self._taken = set(), set()
        self.objects = [*self._classes(), *self._drivers()]
        self.objects += [self._free_volume() for _ in range(len(node_names))]

    def mount(self, pod):
        volumes = self._dice.several(lambda: self._pod_volume(pod), 3)
        # kube-scheduler seeks two volumes for a claim that is listed twice; we seek one.
        by_claim = {
            each.get("persistentVolumeClaim", {}).get("claimName", each["name"]): each
            for each in volumes
        }
        if "nodeName" in pod["spec"]:  # no two running pods share a ReadWriteOncePod claim
            by_claim = {name: each for name, each in by_claim.items() if name not in self._taken}
            self._taken |= self._for_one_pod.intersection(by_claim)
        elif "status" in pod:  # kube-scheduler mostly overlooks a nominated pod's hold on one
            by_claim = {n: each for n, each in by_claim.items() if n not in self._for_one_pod}
        pod["spec"]["volumes"] = [*by_claim.values(), {"name": "scratch", "emptyDir": {}}]

    def leftover_attachments(self):
        dice = self._dice
        for name in self._bound_volumes[: len(self._node_names) // 2]:
            spec = {
                "attacher": dice.choice(DRIVERS),
                "nodeName": dice.choice(self._node_names),
                "source": {"persistentVolumeName": name},
            }
            yield manifest("VolumeAttachment", name, spec=spec)

    def _name(self, prefix):
        return f"{prefix}-{next(self._serial)}"

    def _classes(self):
        topologies = [
            {"matchLabelExpressions": [{"key": ZONE, "values": self._dice.some(ZONES)}]},
            {
                "matchLabelExpressions": [
                    {"key": REGION, "values": ["east"]},
                    {"key": RACK, "values": ["r1", "r2"]},
                ]
            },
        ]
        yield storage_class("local", "kubernetes.io/no-provisioner")
        yield storage_class("zonal", PLAIN, allowedTopologies=topologies)
        yield storage_class("metered", METERED)
        yield storage_class("in-tree", "kubernetes.io/aws-ebs")
        yield storage_class("immediate", PLAIN, mode="Immediate")

    def _drivers(self):
        dice = self._dice
        yield manifest("CSIDriver", PLAIN, spec={})
        yield manifest("CSIDriver", METERED, spec={"storageCapacity": True})
        for topology in [*(match({ZONE: zone}) for zone in ZONES), None, dice.maybe(0.2, {})]:
            yield manifest(
                "CSIStorageCapacity",
                self._name("capacity"),
                storageClassName=dice.one("metered", "metered", "metered", "zonal"),
                nodeTopology=topology,
                capacity=dice.one("2Gi", "5Gi", "100Gi", None),
                maximumVolumeSize=dice.maybe(0.3, dice.one("0", "3Gi")),
            )
        for name in self._node_names:
            drivers = [
                present(name=driver, nodeID=name, allocatable=dice.maybe(0.8, {"count": count}))
                for driver in (PLAIN, METERED, EBS)
                for count in [dice.one(0, 1, 1, 2, 3)]
            ]
            if dice.chance(0.8):
                yield manifest("CSINode", name, spec={"drivers": drivers})

    def _volume(self, storage_class, **spec):
        dice, name = self._dice, self._name("volume")
        term = dice.one(
            node_term(expression(HOST, "In", dice.choice(self._node_names))),
            node_term(expression(ZONE, "In", *dice.some(ZONES))),
            node_term(expression(ZONE, "NotIn", "a"), expression("disk", "Exists")),
            {"matchFields": [expression("metadata.name", "In", dice.choice(self._node_names))]},
        )
        zone_labels = {
            dice.one(ZONE, OLD_ZONE): "__".join(dice.some(ZONES)),
            REGION: dice.maybe(0.3, "east"),
        }
        # Sizes are distinct, since kube-scheduler picks any one of equal volumes.
        size = f"{dice.one(1, 3, 6) * 1024 + next(self._serial)}Mi"
        built = volume(
            name,
            storage_class,
            size,
            driver=dice.choice(DRIVERS),
            labels=dice.labels({"speed": ["fast", "slow"]}, 0.7)
            | (present(**zone_labels) if dice.chance(0.3) else {}),
            accessModes=dice.one(["ReadWriteOnce"], ["ReadWriteOnce", "ReadWriteMany"]),
            volumeMode="Block" if dice.chance(0.1) else "Filesystem",
            **present(nodeAffinity=dice.maybe(0.6, {"required": {"nodeSelectorTerms": [term]}})),
            **spec,
        )
        if dice.chance(0.1):
            del built["spec"]["csi"]
            built["spec"] |= dice.one(
                {"awsElasticBlockStore": {"volumeID": f"vol-{dice.randint(1, 3)}"}},
                {"nfs": {"server": "nfs.example.com", "path": "/"}},
            )
        return built

    def _free_volume(self):
        dice = self._dice
        attributes = present(volumeAttributesClassName=dice.maybe(0.1, "gold"))
        built = self._volume(dice.choice(WAITING_CLASSES), **attributes)
        if "csi" not in built["spec"]:
            built["spec"].pop("volumeAttributesClassName", None)
        built["status"] = {"phase": "Available" if dice.chance(0.9) else "Released"}
        if dice.chance(0.07):
            built["metadata"] |= GOING
        return built

    def _pod_volume(self, pod):
        dice, name = self._dice, self._name("mount")
        namespace = pod["metadata"]["namespace"]
        if dice.chance(0.25):
            return {"name": name, **self._inline_disk()}
        if dice.chance(0.15):
            return {"name": name, "ephemeral": self._ephemeral(pod, name)}
        known = self._claims_in.setdefault(namespace, [])
        if known and dice.chance(0.5):
            # The first claims are those of running pods.
            claim_name = dice.choice(known[:15])
        elif dice.chance(0.04):
            claim_name = "no-such-claim"
        else:
            claim_name = self._claim(self._name("claim"), namespace)["metadata"]["name"]
            known.append(claim_name)
        return {"name": name, "persistentVolumeClaim": {"claimName": claim_name}}

    def _inline_disk(self):
        dice = self._dice
        number, use = dice.one(1, 1, 2), {"readOnly": dice.chance(0.5)}
        iscsi = {"targetPortal": "iscsi.example.com", "iqn": f"iqn.2001-04.com.example:{number}"}
        rbd = {"monitors": dice.some(["m1", "m2", "m3"]), "image": f"image-{number}"}
        return dice.one(
            {"gcePersistentDisk": {"pdName": f"disk-{number}", **use}},
            {"awsElasticBlockStore": {"volumeID": f"vol-{number}", **use}},
            {"iscsi": {"lun": 0, **iscsi, **use}},
            {"rbd": rbd | use},
        )

    def _ephemeral(self, pod, volume_name):
        dice, metadata = self._dice, pod["metadata"]
        if dice.chance(0.8):
            built = self._claim(f"{metadata['name']}-{volume_name}", metadata["namespace"])
            # A running pod with another's claim makes kube-scheduler fail every pod with a volume.
            if "nodeName" in pod["spec"] or "status" in pod or dice.chance(0.7):
                owner = {"apiVersion": "v1", "kind": "Pod", "name": metadata["name"]}
                built["metadata"]["ownerReferences"] = [owner | {"controller": True}]
        return {"volumeClaimTemplate": {"spec": claim("template", "zonal")["spec"]}}

    def _claim(self, name, namespace):
        dice = self._dice
        built = claim(
            name,
            dice.one("immediate", "no-such-class", "")
            if dice.chance(0.06)
            else dice.choice(WAITING_CLASSES),
            dice.one("500Mi", "1Gi", "2Gi", "3Gi", "5Gi"),
            mode=dice.one(*["ReadWriteOnce"] * 4, "ReadWriteMany", "ReadWriteOncePod"),
            namespace=namespace,
            **present(
                selector=dice.maybe(0.15, match({"speed": "fast"})),
                volumeMode=dice.maybe(0.08, "Block"),
                volumeAttributesClassName=dice.maybe(0.05, "gold"),
            ),
        )
        self.objects.append(built)
        if built["spec"]["accessModes"] == ["ReadWriteOncePod"]:
            self._for_one_pod.add(name)
        if dice.chance(0.5):
            self._bind(built)
        elif dice.chance(0.15):
            built["metadata"]["annotations"] = {SELECTED_NODE: dice.choice(self._node_names)}
        elif dice.chance(0.25):
            self._set_aside_for(built, **present(uid=dice.maybe(0.3, "of-an-earlier-claim")))
        if dice.chance(0.04):
            built["metadata"] |= GOING
        return built

    def _set_aside_for(self, built, **reference):
        reference |= {key: built["metadata"][key] for key in ("namespace", "name")}
        storage_class = built["spec"]["storageClassName"] if self._dice.chance(0.8) else "other"
        self.objects.append(self._volume(storage_class, claimRef=reference))
        return self.objects[-1]["metadata"]["name"]

    def _bind(self, built):
        dice = self._dice
        if dice.chance(0.12):
            built["spec"]["volumeName"] = "no-such-volume"
            built["status"] = {"phase": dice.one("Lost", "Bound")}
        else:
            built["spec"]["volumeName"] = self._set_aside_for(built)
            self._bound_volumes.append(built["spec"]["volumeName"])
        if dice.chance(0.96):
            built["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
