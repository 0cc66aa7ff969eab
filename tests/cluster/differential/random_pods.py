"""Random pods. Each feature is rare enough that many pods still fit somewhere."""

from spread_scheduler.sandbox.manifests import present
from tests.cluster.differential.dice import (
    GPU,
    IMAGES,
    NAMESPACES,
    NODE_LABELS,
    POD_LABELS,
    TOPOLOGY_KEYS,
)
from tests.cluster.differential.random_nodes import (
    random_expression,
    random_node_term,
    random_toleration,
)
from tests.objects import (
    anti_affinity,
    container,
    host_port,
    match,
    node_affinity,
    pod,
    pod_affinity,
)

CPUS = ["0", "100m", "250m", "250m", "0.5", "1", "1500m", "333333u"]
MEMORIES = ["0", "64Mi", "256Mi", "500M", "1Gi", "2.5Gi"]


def random_pod(dice, name, node_names, *, demands=1.0, preferences=0.1, **fields):
    """`demands` scales the chance of each hard rule; `preferences` is that of each soft one."""

    def required(probability, make, most=2):
        return dice.several(make, most) if dice.chance(probability * demands) else []

    def preferred(make):
        terms = dice.several(make, 3) if dice.chance(preferences) else []
        return [(dice.one(1, 10, 50, 100), term) for term in terms]

    def node_term():
        return random_node_term(dice, node_names)

    def pod_term():
        return _pod_term(dice)

    constraints = [
        *_constraints(dice, "DoNotSchedule", 0.3 * demands),
        *_constraints(dice, "ScheduleAnyway", preferences),
    ]
    spec = present(
        containers=[_container(dice, f"app-{n}") for n in range(dice.one(1, 1, 1, 2))],
        initContainers=dice.maybe(0.3, _init_containers(dice)),
        overhead=dice.maybe(0.1, {"cpu": "250m", "memory": "120Mi"}),
        nodeSelector=dice.maybe(0.12 * demands, dice.label(NODE_LABELS)),
        tolerations=dice.maybe(0.4, dice.several(lambda: random_toleration(dice), 4)),
        affinity=node_affinity(*required(0.25, node_term), preferred=preferred(node_term))
        | pod_affinity(*required(0.2, pod_term), preferred=preferred(pod_term))
        | anti_affinity(*required(0.25, pod_term, 3), preferred=preferred(pod_term)),
        topologySpreadConstraints=constraints,
        schedulerName="default-scheduler",
    )
    labels = dice.labels(POD_LABELS, 0.85) if dice.chance(0.95) else {}
    built = pod(name, labels, namespace=dice.namespace(), **spec, **fields)
    _open_ports(dice, built["spec"])
    if dice.chance(0.12):
        _request_as_a_whole(dice, built["spec"])
    return built


def _requests(dice):
    return present(
        cpu=dice.maybe(0.75, dice.choice(CPUS)), memory=dice.maybe(0.7, dice.choice(MEMORIES))
    )


def _container(dice, name, **fields):
    requests = _requests(dice)
    extras = {
        GPU: dice.maybe(0.07, dice.one("0", "1", "2")),
        "ephemeral-storage": dice.maybe(0.06, dice.one("1Gi", "6Gi")),
        "hugepages-2Mi": dice.maybe(0.04, "64Mi") if requests else None,
    }
    image = dice.choice([*IMAGES, "unpulled:1"])
    return container(name, image=image, resources=present(**extras) or None, **requests, **fields)


def _init_containers(dice):
    return [
        _container(dice, f"init-{n}", **present(restartPolicy=dice.maybe(0.5, "Always")))
        for n in range(dice.randint(1, 3))
    ]


def containers_of(spec):
    return [*spec.get("initContainers", ()), *spec["containers"]]


def _open_ports(dice, spec):
    if dice.chance(0.25):
        address = dice.one(None, "0.0.0.0", "127.0.0.1", "127.0.0.2", "::")
        port = host_port(dice.one(80, 80, 443), address, dice.one("TCP", "TCP", "UDP"))
        dice.choice(containers_of(spec))["ports"] = [port, {"containerPort": 443}]


def _request_as_a_whole(dice, spec):
    """The API server wants a pod's own request to cover its containers', so those are small."""
    own = dice.some([("cpu", dice.one("500m", "2")), ("memory", dice.one("512Mi", "3Gi"))])
    spec["resources"] = {"requests": dict(own)}
    for each in containers_of(spec):
        requests = each["resources"].get("requests", {})
        each["resources"].get("limits", {}).pop("hugepages-2Mi", None)
        requests.pop("hugepages-2Mi", None)
        requests |= {
            name: {"cpu": "50m", "memory": "8Mi"}[name] for name, _ in own if name in requests
        }


def random_selector(dice):
    if dice.chance(0.08):
        return dice.one(None, {})
    if dice.chance(0.6):
        return match({"app": dice.choice(POD_LABELS["app"])})
    vocabulary = {key: POD_LABELS[key] for key in ("app", "tier")}
    expressions = dice.several(lambda: random_expression(dice, vocabulary))
    return match(dice.maybe(0.2, dice.label(vocabulary)), *expressions)


def _pod_term(dice):
    selector = random_selector(dice)
    by_revision = selector is not None and dice.chance(0.25)
    namespaces = dice.one({}, match({"team": "x"}), match({"live": "yes"}), match({"team": "y"}))
    return present(
        labelSelector=selector,
        topologyKey=dice.choice(TOPOLOGY_KEYS),
        namespaces=dice.maybe(0.2, dice.some(NAMESPACES)),
        namespaceSelector=dice.maybe(0.25, namespaces),
        **{dice.one("matchLabelKeys", "mismatchLabelKeys"): ["revision"] if by_revision else None},
    )


def _constraints(dice, when, probability):
    keys = dice.some(dict.fromkeys(TOPOLOGY_KEYS)) if dice.chance(probability) else ()
    for key in keys:
        selector = random_selector(dice)
        yield present(
            topologyKey=key,
            whenUnsatisfiable=when,
            labelSelector=selector,
            maxSkew=dice.one(1, 1, 1, 2, 3),
            minDomains=dice.maybe(0.25 * (when == "DoNotSchedule"), dice.one(2, 4, 5, 30)),
            nodeAffinityPolicy=dice.one(None, "Honor", "Ignore"),
            nodeTaintsPolicy=dice.one(None, "Honor", "Ignore"),
            matchLabelKeys=dice.maybe(0.25 * (selector is not None), ["revision"]),
        )


def random_running_status(dice, spec, started):
    """Some pods are in the middle of a resize, and some on their way out as a victim."""

    def reports(containers):
        return [
            present(
                name=each["name"],
                image=each["image"],
                resources=dice.maybe(0.8, {"requests": _requests(dice)}),
                allocatedResources=dice.maybe(0.7, _requests(dice)),
            )
            for each in containers
        ]

    status = {"phase": "Running", "startTime": started, "conditions": []}
    if dice.chance(0.25):
        status["containerStatuses"] = reports(spec["containers"])
        status["initContainerStatuses"] = reports(spec.get("initContainers", ()))
        if reason := dice.one("Infeasible", "Deferred", None):
            status["conditions"] += [_condition("PodResizePending", reason)]
    if dice.chance(0.5):
        reason = dice.one("PreemptionByScheduler", "PreemptionByScheduler", "EvictionByEvictionAPI")
        status["conditions"] += [_condition("DisruptionTarget", reason)]
    if dice.chance(0.04):
        status["phase"] = dice.one("Succeeded", "Failed")
    return status


def _condition(kind, reason):
    return {"type": kind, "status": "True", "reason": reason}
