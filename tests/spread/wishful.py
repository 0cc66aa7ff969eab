"""Random workloads that have wishes, and how well a placement grants them, in no product code."""

import random
from collections import Counter
from dataclasses import dataclass, field

from tests import objects as o
from tests.objects import HOST, ZONE
from tests.spread.trees import CAPACITY, RACK

CASE, DISK, WEB = "example.com/case", "example.com/disk", {"app": "web"}
REBOOT, DRAIN = (o.taint(key, effect="PreferNoSchedule") for key in ("reboot", "drain"))


@dataclass
class Case:
    """Its nodes and its namespace are its own, so many cases can share one cluster."""

    name: str
    replicas: int = 0
    labels: dict = field(default_factory=dict)  # by node
    room: dict = field(default_factory=dict)  # by node, in replicas
    taints: dict = field(default_factory=dict)  # by node
    running: list = field(default_factory=list)  # other workloads' pods: the app, and the node
    constraints: list = field(default_factory=list)  # key and maxSkew
    apart: list = field(default_factory=list)  # weight and key
    preferred_nodes: list = field(default_factory=list)  # weight, key and value
    preferred_pods: list = field(default_factory=list)  # weight, app and key; below 0 to avoid

    def nodes(self):
        return [
            o.node(name, labels=labels, cpu=f"{self.room[name]}500m", taints=self.taints[name])
            for name, labels in self.labels.items()
        ]

    def neighbours(self):
        return [
            o.pod(f"other-{number}", {"app": app}, namespace=self.name, on=node, cpu="1m")
            for number, (app, node) in enumerate(self.running)
        ]

    def spec(self):
        def terms(sign):
            wanted = [(w * sign, app, key) for w, app, key in self.preferred_pods if w * sign > 0]
            return [(weight, o.term({"app": app}, key)) for weight, app, key in wanted]

        nodes = [(w, o.node_term(o.expression(k, "In", v))) for w, k, v in self.preferred_nodes]
        apart = [(weight, o.term(WEB, key)) for weight, key in self.apart]
        return {
            "cpu": "1",
            "namespace": self.name,
            "nodeSelector": {CASE: self.name},
            "affinity": o.node_affinity(preferred=nodes)
            | o.pod_affinity(preferred=terms(1))
            | o.anti_affinity(preferred=apart + terms(-1)),
            "topologySpreadConstraints": [
                o.spread(WEB, key, skew, "ScheduleAnyway") for key, skew in self.constraints
            ],
        }

    def grants(self, hosts):
        """By wish, how well replicas on these nodes grant it. More is better."""
        labels = self.labels

        def counts(key):
            selected = [*hosts, *(node for app, node in self.running if app == "web")]
            held = Counter(labels[node][key] for node in selected)
            return [held[value] for value in {each[key] for each in labels.values()}]

        def pairs(key):
            return sum(count * (count - 1) // 2 for count in counts(key))

        def near(host, app, key):
            return sum(a == app and labels[n][key] == labels[host][key] for a, n in self.running)

        granted = {f"anti-affinity by {key}": -pairs(key) for _, key in self.apart}
        for key, skew in self.constraints:
            is_met = max(counts(key)) - min(counts(key)) <= skew
            granted[f"constraint by {key}"] = 0 if is_met else -pairs(key) - 1
        return granted | {
            "node affinity": sum(
                w
                for h in hosts
                for w, key, value in self.preferred_nodes
                if labels[h][key] == value
            ),
            "pod affinity": sum(
                w * near(host, app, key) for host in hosts for w, app, key in self.preferred_pods
            ),
            "soft taints": -sum(len(self.taints[host]) for host in hosts),
        }

    def is_better(self, hosts, than):
        """On some wish, and worse on none. To have all replicas on one node is never better."""
        theirs, ours = self.grants(hosts), self.grants(than)
        is_as_good = all(theirs[wish] >= ours[wish] for wish in ours)
        return is_as_good and theirs != ours and (len(set(hosts)) > 1 or len(set(than)) == 1)


def random_case(seed):
    dice, case = random.Random(f"wishes {seed}"), Case(f"case-{seed}")

    def some(values, chance):
        return [each for each in values if dice.random() < chance]

    tight, tainted = dice.random() < 0.5, dice.choice([0, 0, 0.15, 0.4])
    for zone in "abcd"[: dice.randint(2, 4)]:
        for number in range(dice.randint(1, 3)):
            name = f"{case.name}-{zone}{number}"
            case.labels[name] = {
                CASE: case.name,
                HOST: name,
                ZONE: zone,
                RACK: f"{zone}{dice.randint(1, 2)}",
                CAPACITY: dice.choice(["spot", "on-demand"]),
                DISK: dice.choice(["ssd", "hdd"]),
            }
            case.room[name] = dice.randint(0, 3) if tight else dice.randint(2, 12)
            case.taints[name] = some([REBOOT], tainted) + some([DRAIN], tainted / 3)
    case.room[name] += 2
    case.replicas = dice.randint(2, min(12, sum(case.room.values())))
    apps = ["cache", "cache", "db", "db", *(["web"] * 3 if dice.random() < 0.2 else [])]
    case.running = [(app, dice.choice(list(case.labels))) for app in some(apps, 0.7)]

    def weight():
        return dice.choice([1, 10, 50, 100, 100])

    keys = some([ZONE], 0.5) + some([HOST], 0.25) + some([RACK, CAPACITY], 0.1)
    case.constraints = [(key, dice.choice([1, 1, 1, 2, 3])) for key in keys]
    case.apart = [(weight(), key) for key in some([HOST], 0.4) + some([ZONE], 0.15)]
    wanted = some([(CAPACITY, "spot")], 0.5) + some([(DISK, "ssd"), (ZONE, "a")], 0.2)
    case.preferred_nodes = [(weight(), *each) for each in wanted]
    case.preferred_pods = [
        (sign * weight(), app, dice.choice([HOST, ZONE]))
        for sign, app in some([(1, "cache"), (-1, "db")], 0.2)
    ]
    return case
