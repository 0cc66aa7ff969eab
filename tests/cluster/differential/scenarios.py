"""Whole clusters with waiting pods, each a list of manifests that follows from a seed."""

from spread_scheduler.sandbox.manifests import present
from tests.cluster.differential.dice import Dice
from tests.cluster.differential.random_nodes import random_node
from tests.cluster.differential.random_pods import (
    containers_of,
    random_pod,
    random_running_status,
    random_selector,
)
from tests.cluster.differential.random_storage import RandomStorage
from tests.objects import anti_affinity, manifest, node, pod, term

WAITING_PODS = 200
ABOVE_ALL = 2000


def mixed(seed):
    """Every feature at once."""
    dice = Dice(f"mixed {seed}")
    return _contested(dice, nodes=dice.randint(6, 24), pods_a_node=3, volumes=0.35)


def crowded(seed):
    """Few nodes with many pods on each, so that most waiting pods have to preempt."""
    dice = Dice(f"crowded {seed}")
    return _contested(dice, nodes=dice.randint(4, 8), pods_a_node=9, volumes=0.12)


def roomy(seed):
    """Pods with many preferences and few demands, on nodes with room for most of them."""
    dice = Dice(f"roomy {seed}")
    names = _node_names(40)
    tastes = {"demands": 0.15, "preferences": 0.4}
    return [
        *(random_node(dice, name) for name in names),
        *_running(dice, names, 40, **tastes),
        *(random_pod(dice, f"waiting-{n}", names, **tastes) for n in range(WAITING_PODS // 2)),
    ]


def waiting(name, labels=None, **fields):
    """For scenarios that are written out."""
    return pod(name, labels, schedulerName="default-scheduler", **fields)


def nominated(name, node_name, labels=None, **fields):
    """A pod that keeps its nomination whatever kube-scheduler makes of it."""
    status = {"nominatedNodeName": node_name}
    return waiting(name, labels, priority=100, preemptionPolicy="Never", status=status, **fields)


def _node_names(count):
    return [f"n{number}" for number in range(count)]


def _running(dice, node_names, count, **tastes):
    """They are bound whether they fit or not, so some nodes are overcommitted."""
    pods, taken = [], set()
    # Start times are distinct, since kube-scheduler picks any one of equal victims.
    for number, second in enumerate(dice.sample(range(3600), count)):
        built = random_pod(
            dice,
            f"running-{number}",
            node_names,
            on=dice.choice(node_names) if dice.chance(0.98) else "no-such-node",
            priority=dice.one(-5, 0, 0, 10, 10, 100),
            terminating=dice.chance(0.12),
            **tastes,
        )
        started = f"2025-01-01T00:{second // 60:02}:{second % 60:02}Z"
        _close_taken_ports(built["spec"], taken)
        pods.append(built | {"status": random_running_status(dice, built["spec"], started)})
    return pods


def _close_taken_ports(spec, taken):
    """No kubelet runs two pods on one port, and kube-scheduler would free it with either."""
    for each in containers_of(spec):
        for port in each.get("ports", ())[:1]:
            use = (
                spec["nodeName"],
                port["protocol"],
                port["hostPort"],
                port.get("hostIP", "0.0.0.0"),
            )
            if use in taken:
                del each["ports"]
            taken.add(use)


def _hermit():
    """A pod that repels all others from a node of its own.

    kube-scheduler overlooks the anti-affinity of nominated pods for a pod that nothing else
    repels, and we do not (see test_differences.py).
    """
    everyone = term(None, "hermitage", namespaceSelector={})
    yield node("hermitage", labels={"hermitage": "yes"})
    yield pod("hermit", on="hermitage", priority=ABOVE_ALL, affinity=anti_affinity(everyone))


def _waiting(dice, name, node_names, nomination):
    built = random_pod(
        dice,
        name,
        node_names,
        priority=dice.one(0, 10, 50, 100, 1000),
        status={"nominatedNodeName": nomination} if nomination else None,
        **present(preemptionPolicy=dice.maybe(0.4 if nomination else 0.05, "Never")),
    )
    # For an empty selector kube-scheduler counts no running pod, but does count nominated ones.
    if any(c.get("labelSelector") == {} for c in built["spec"]["topologySpreadConstraints"]):
        built["spec"]["priority"] = ABOVE_ALL
        built.pop("status", None)
    # No scheduler nominates a pod to a node other than those that it names.
    if "matchFields" in str(built["spec"]["affinity"]):
        built.pop("status", None)
    return built


def _is_leaving_as_a_victim(running):
    reasons = [condition["reason"] for condition in running["status"]["conditions"]]
    return "deletionTimestamp" in running["metadata"] and "PreemptionByScheduler" in reasons


def _budgets(dice, running):
    names = [each["metadata"]["name"] for each in running]
    for number in range(dice.randint(2, 6)):
        status = {
            "disruptionsAllowed": dice.one(0, 0, 1, 2),
            "disruptedPods": dict.fromkeys(dice.some(names, 8), "2025-01-01T00:00:00Z"),
        }
        spec = present(selector=random_selector(dice), minAvailable=1)
        yield manifest(
            "PodDisruptionBudget", f"budget-{number}", dice.namespace(), spec=spec, status=status
        )


def _contested(dice, nodes, pods_a_node, volumes):
    names = _node_names(nodes)
    running = _running(dice, names, nodes * pods_a_node, demands=1.2 / pods_a_node)
    emptying = [each["spec"]["nodeName"] for each in running if _is_leaving_as_a_victim(each)]
    nominations = dict(enumerate([*emptying, *emptying, *dice.choices(names, k=nodes // 2)]))
    pending = [
        _waiting(dice, f"waiting-{n}", names, nominations.get(n)) for n in range(WAITING_PODS)
    ]
    storage = RandomStorage(dice, names)
    for each in running + pending:
        if dice.chance(volumes):
            storage.mount(each)
    return [
        *(random_node(dice, name) for name in names),
        *_hermit(),
        *running,
        *pending,
        *_budgets(dice, running),
        *storage.objects,
        *storage.leftover_attachments(),
    ]
