"""Random nodes, and random ways for a pod to ask for them."""

from spread_scheduler.sandbox.manifests import present
from tests.cluster.differential.dice import GPU, IMAGES, NODE_LABELS, OLD_ZONE, TAINTS, ZONES
from tests.objects import ZONE, expression, node, taint

EFFECTS = ["NoSchedule", "NoExecute", "PreferNoSchedule", "PreferNoSchedule"]
CORDON = "node.kubernetes.io/unschedulable"


def random_node(dice, name):
    labels = dice.labels(NODE_LABELS, 0.88) if dice.chance(0.95) else {}
    if dice.chance(0.15):
        labels[OLD_ZONE] = labels.get(ZONE) or dice.choice(ZONES)
    extras = {
        GPU: dice.maybe(0.4, dice.one("1", "2", "4")),
        "ephemeral-storage": dice.maybe(0.8, dice.one("10Gi", "100G")),
        "hugepages-2Mi": dice.maybe(0.5, "128Mi"),
    }
    taints = [
        taint(key, dice.choice(values), dice.choice(EFFECTS))
        for key, values in TAINTS.items()
        if dice.chance(0.12)
    ]
    built = node(
        name,
        cpu=dice.one("2", "3900m", "4", "8"),
        memory=dice.one("4Gi", "8G", "16Gi"),
        pods=dice.one(3, 5, 110, 110, 110, 110),
        resources=present(**extras),
        labels=labels,
        taints=taints,
        unschedulable=dice.chance(0.07),
    )
    # The kubelet reports an image that has no tag as `latest`.
    built["status"]["images"] = [
        {"names": [image, f"{image}:latest"], "sizeBytes": (300 + 700 * number) * 2**20}
        for number, image in enumerate(IMAGES)
        if dice.chance(0.4)
    ]
    return built


def random_toleration(dice):
    key = dice.choice([*TAINTS, *TAINTS, CORDON, None])
    by_value = key in TAINTS and dice.chance(0.5)
    return present(
        key=key,
        operator=dice.one("Equal", None) if by_value else "Exists",
        value=dice.choice(TAINTS[key]) if by_value else None,
        effect=dice.maybe(0.4, dice.choice(EFFECTS)),
    )


def random_expression(dice, vocabulary):
    key = dice.choice(list(vocabulary))
    operator = dice.one("In", "In", "In", "NotIn", "Exists", "DoesNotExist")
    return expression(key, operator, *(dice.some(vocabulary[key]) if "In" in operator else ()))


def random_node_term(dice, node_names):
    def requirement():
        if dice.chance(0.25):
            return expression("generation", dice.one("Gt", "Lt"), dice.one("1", "3", "7"))
        return random_expression(dice, NODE_LABELS)

    def field():
        name = dice.choice([*node_names, "no-such-node"])
        return expression("metadata.name", dice.one("In", "In", "NotIn"), name)

    return present(
        matchExpressions=dice.maybe(0.8, dice.several(requirement)),
        matchFields=dice.maybe(0.3, dice.several(field, 3)),
    )
