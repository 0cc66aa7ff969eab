"""Random manifests, from so few names and values that they keep running into each other."""

from random import Random

from spread_scheduler.model.pod import rank_annotations
from tests import objects as o
from tests.objects import HOST, ZONE

NODES = ["n1", "n2", "n3", "n4", "n5", "n6"]
CLAIMS = ["c1", "c2", "c3"]
VOLUMES = ["v1", "v2", "v3"]
OLD_ZONE = "failure-domain.beta.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
DRIVER = "csi.example.com"
GPU = "example.com/gpu"
IMAGES = ["example.com/app:1", "example.com/db:2"]
LABELS = {"app": ["web", "web", "db"], "rev": ["1", "2"]}


class Inventor(Random):
    def one(self, *choices):
        return self.choice(choices)

    def maybe(self, chance, value):
        return value if self.random() < chance else None

    def some(self, chance, invent, most=2):
        return [invent() for _ in range(self.randint(1, most))] if self.random() < chance else []

    def home(self):
        return self.one("default", "default", "default", "other")

    def labels(self, chance=0.85):
        return {key: self.choice(LABELS[key]) for key in LABELS if self.random() < chance}

    def selector(self):
        key = self.choice(list(LABELS))
        expression = self.one(
            o.expression(key, "In", *LABELS[key]),
            o.expression(key, "NotIn", self.choice(LABELS[key])),
            o.expression(key, self.one("Exists", "DoesNotExist")),
        )
        return o.match(self.labels(0.55), *self.some(0.25, lambda: expression, 1))

    def topology_key(self):
        return self.one(HOST, HOST, ZONE, ZONE, "rack")

    def term(self):
        return o.present(
            labelSelector=self.maybe(0.95, self.selector()),
            topologyKey=self.topology_key(),
            namespaces=self.maybe(0.15, self.one(["other"], ["default", "other"])),
            namespaceSelector=self.maybe(0.25, self.one({}, o.match({"team": "x"}))),
        )

    def node_term(self):
        if self.random() < 0.2:
            name = o.expression("metadata.name", self.one("In", "NotIn"), self.choice(NODES))
            return {"matchFields": [name]}
        expressions = [
            o.expression(ZONE, self.one("In", "NotIn"), *self.sample("abc", 2)),
            o.expression("rack", self.one("Exists", "DoesNotExist")),
            o.expression("rack", self.one("Gt", "Lt"), self.one("2", "10")),
        ]
        return o.node_term(*self.sample(expressions, self.one(0, 1, 1, 1, 1, 2)))

    def constraint(self):
        return o.present(
            labelSelector=self.one(self.selector(), o.match(None, o.expression("app", "Exists"))),
            topologyKey=self.topology_key(),
            maxSkew=self.one(1, 1, 2),
            whenUnsatisfiable=self.one("DoNotSchedule", "ScheduleAnyway"),
            minDomains=self.maybe(0.5, self.one(3, 6)),
            nodeAffinityPolicy=self.maybe(0.3, "Ignore"),
            nodeTaintsPolicy=self.maybe(0.3, "Honor"),
            matchLabelKeys=self.maybe(0.2, ["rev"]),
        )

    def affinity(self, zeal):
        def preferred(invent):
            return self.some(zeal, lambda: (self.randint(1, 100), invent()))

        return (
            o.node_affinity(*self.some(0.15, self.node_term), preferred=preferred(self.node_term))
            | o.pod_affinity(*self.some(zeal / 2, self.term), preferred=preferred(self.term))
            | o.anti_affinity(*self.some(zeal, self.term, 3), preferred=preferred(self.term))
        )

    def mount(self):
        disk = {"iqn": "iqn.2001-04.com.example", "readOnly": self.one(True, False)}
        return self.maybe(0.2, {"name": "disk", "iscsi": disk}) or o.mounts(self.choice(CLAIMS))[0]

    def toleration(self):
        return self.one(
            o.toleration(None),
            o.toleration("pool", self.one(None, "x"), self.one(None, "NoSchedule")),
            o.toleration("node.kubernetes.io/unschedulable"),
        )

    def pod(self, zeal=0.12, **rest):
        """`zeal` is about how likely it is to have each kind of term."""
        port = o.host_port(80, self.one(None, "10.0.0.1", "10.0.0.2"), self.one("TCP", "UDP"))
        container = o.container(
            cpu=self.one(None, "500m", "1000m", "1000m", "2000m"),
            memory=self.one(None, "1024Mi", "2048Mi"),
            resources=self.maybe(0.07, {GPU: "1"}),
            image=self.choice(IMAGES),
            ports=self.some(0.2, lambda: port, 1),
        )
        labels, namespace = self.labels(), self.home()
        owner = o.replica_set(f"web-{labels.get('rev')}", namespace=namespace)
        fields = {
            "namespace": namespace,
            "owner": self.maybe(0.7, owner),
            "annotations": self.maybe(0.8, rank_annotations(self.one(0, 0, 1, 2)))
            if rest.get("on")
            else None,
            "containers": [container],
            "priority": self.one(0, 0, 1, 2),
            "nodeSelector": self.maybe(0.05, {"rack": "1"}) or {},
            "tolerations": self.some(0.4, self.toleration),
            "affinity": self.affinity(zeal),
            "topologySpreadConstraints": self.some(zeal * 1.3, self.constraint),
            "volumes": self.some(0.3, self.mount),
            "status": {"startTime": f"2030-01-01T00:00:00.{self.randrange(10**9):09}Z"},
        }
        return o.pod(f"p{self.randrange(20)}", labels, **fields | rest)

    def node(self, name=None):
        labels = {
            self.one(ZONE, ZONE, ZONE, ZONE, OLD_ZONE): self.maybe(0.9, self.choice("abc")),
            REGION: self.maybe(0.1, "r"),
            "rack": self.maybe(0.8, self.one("1", "1", "3", "x")),
        }
        effects = ["NoSchedule", "NoExecute", "PreferNoSchedule", "PreferNoSchedule"]
        built = o.node(
            name or self.choice(NODES),
            cpu=self.one("2000m", "4000m", "6000m"),
            memory=self.one("4096Mi", "8192Mi"),
            pods=self.one(3, 110, 110),
            resources=self.maybe(0.4, {GPU: "1"}),
            labels=o.present(**labels),
            taints=self.some(
                0.25, lambda: o.taint("pool", self.choice("xy"), self.choice(effects))
            ),
            unschedulable=self.random() < 0.08,
        )
        built["status"]["images"] = self.images()
        return built

    def images(self):
        sizes = {image: self.one(100, 900) * 2**20 for image in IMAGES if self.random() < 0.4}
        return [{"names": [image], "sizeBytes": size} for image, size in sizes.items()]

    def namespace(self):
        return o.namespace(self.one("default", "other"), {"team": self.choice("xy")})

    def service(self):
        return o.service(self.one("s1", "s2"), self.labels(0.6), self.home())

    def controller(self):
        make = self.one(o.replica_set, o.stateful_set, o.replication_controller)
        return make(self.one("web", "db"), 1, self.labels(0.6), namespace=self.home())

    def budget(self):
        budget = o.disruption_budget("budget", self.labels(0.6), self.home())
        return budget | {"status": {"disruptionsAllowed": self.one(0, 1)}}

    def claim(self, name=None):
        volume = self.maybe(0.4, self.choice(VOLUMES))
        built = o.claim(
            name or self.choice(CLAIMS),
            self.one("local", "network"),
            self.one("1024Mi", "2048Mi"),
            mode=self.one("ReadWriteOnce", "ReadWriteOnce", "ReadWriteOnce", "ReadWriteOncePod"),
            **o.present(volumeName=volume),
        )
        built["metadata"]["annotations"] = o.present(
            **{
                "pv.kubernetes.io/bind-completed": volume and self.maybe(0.95, "yes"),
                "volume.kubernetes.io/selected-node": self.maybe(0.1, self.choice(NODES)),
            }
        )
        return built

    def volume(self, name=None):
        claim = self.maybe(0.2, {"namespace": "default", "name": self.choice(CLAIMS)})
        built = o.volume(
            name or self.choice(VOLUMES),
            self.one("local", "local", "network"),
            self.one("1024Mi", "2048Mi", "4096Mi"),
            zone=self.maybe(0.6, self.choice("abc")),
            labels=self.maybe(0.3, {self.one(ZONE, OLD_ZONE): self.one("a", "b__c")}),
            **o.present(claimRef=claim),
        )
        return built | {"status": {"phase": self.maybe(0.1, "Released") or "Available"}}

    def storage_class(self, name=None):
        name = name or self.one("local", "network")
        zones = [{"matchLabelExpressions": [{"key": ZONE, "values": self.sample("abc", 2)}]}]
        return o.storage_class(
            name,
            DRIVER if name == "network" else "kubernetes.io/no-provisioner",
            self.maybe(0.05, "Immediate") or "WaitForFirstConsumer",
            allowedTopologies=self.maybe(0.3, zones),
        )

    def csi_node(self):
        driver = {"name": DRIVER, "allocatable": {"count": self.one(0, 1, 1, 2)}}
        return o.manifest("CSINode", self.choice(NODES), spec={"drivers": [driver]})

    def csi_driver(self):
        return o.manifest("CSIDriver", DRIVER, spec={"storageCapacity": self.one(True, False)})

    def capacity(self):
        return o.manifest(
            "CSIStorageCapacity",
            self.one("k1", "k2"),
            storageClassName="network",
            nodeTopology=o.match({ZONE: self.choice("abc")}),
            capacity=self.one("1024Mi", "4096Mi"),
        )

    def attachment(self):
        source = {"persistentVolumeName": self.choice(VOLUMES)}
        spec = {"attacher": DRIVER, "nodeName": self.choice(NODES), "source": source}
        return o.manifest("VolumeAttachment", self.one("a1", "a2"), spec=spec)

    def storage(self):
        kinds = self.claim, self.volume, self.csi_node
        rarer = self.storage_class, self.csi_driver, self.capacity, self.attachment
        return self.one(*kinds, *kinds, *rarer)()

    def other(self):
        """Anything but a pod."""
        kinds = self.node, self.namespace, self.service, self.controller, self.budget
        return self.one(*kinds, self.node, self.namespace, *[self.storage] * 4)()
