"""What kube-scheduler gets from each autoscaler. This holds the stand-ins to the real programs."""

import pytest

from spread_scheduler.sandbox.autoscalers.karpenter_api import NODE_CLAIMS
from spread_scheduler.sandbox.autoscalers.supply import CAPACITY_TYPE, ON_DEMAND, SPOT, offerings
from spread_scheduler.sandbox.manifests import ZONE, deployment
from spread_scheduler.sandbox.rollouts import scale
from tests.objects import expression, node_affinity, node_term, spread

pytestmark = pytest.mark.usefixtures("kube_scheduler")
long = pytest.mark.long
either = pytest.mark.parametrize("autoscaler", ["karpenter", "cluster-autoscaler"])

WEB = {"app": "web"}
CONSTRAINTS = {
    "none": [],
    "soft": [spread(WEB, when="ScheduleAnyway")],
    "hard": [spread(WEB)],
    "min-domains": [spread(WEB, minDomains=3)],
}
SMALL = offerings(cpus=[2])


def web(replicas, constraint="none", cpu="450m", **spec):
    """Four of these fill a node of 2 CPUs."""
    return deployment(
        "web",
        replicas,
        cpu=cpu,
        schedulerName="default-scheduler",
        topologySpreadConstraints=CONSTRAINTS[constraint],
        **spec,
    )


def fill_a_node_in_each_zone(api, cluster, constraint):
    if constraint in ("none", "soft"):
        api.create(web(0, constraint))
        for replicas, others in ((4, "bc"), (8, "ac"), (12, "ab")):
            cluster.sell_out(*others)
            scale(api, "web", replicas)
            cluster.await_pods()
        cluster.restock()
    else:
        api.create(web(12, constraint))
        cluster.await_pods()
    assert (cluster.per_zone(), cluster.cpus()) == ([4, 4, 4], 6)


def keep_two_on_each_node(api):
    """The ReplicaSet controller would choose among equally full nodes by age and by chance."""
    pods = sorted(api.list("Pod"), key=lambda pod: pod["spec"]["nodeName"])
    cheap = {"metadata": {"annotations": {"controller.kubernetes.io/pod-deletion-cost": "-1"}}}
    for pod in pods[::2]:
        api.patch("Pod", pod["metadata"]["name"], cheap)


def assert_spread(cluster, constraint, zones, cpus):
    """Without a hard constraint, the split among those zones depends on which node is first."""
    counts = cluster.per_zone()
    print(f"{counts} on {cluster.cpus()} CPUs")
    used = [count for count in counts if count]
    assert (len(used), cluster.cpus()) == (zones, cpus)
    if constraint in ("hard", "min-domains"):
        assert max(used) == min(used)


@pytest.mark.parametrize(
    ("autoscaler", "constraint", "zones", "cpus"),
    [
        pytest.param("karpenter", "none", 1, 4, marks=long),
        ("karpenter", "hard", 3, 6),
        pytest.param("cluster-autoscaler", "none", 2, 4, marks=long),
        pytest.param("cluster-autoscaler", "soft", 2, 4, marks=long),
        ("cluster-autoscaler", "hard", 2, 4),
        pytest.param("cluster-autoscaler", "min-domains", 3, 6, marks=long),
    ],
)
def test_six_replicas_come_to_an_empty_cluster(
    api, autoscaled, autoscaler, constraint, zones, cpus
):
    cluster = autoscaled(autoscaler, offerings=offerings() if autoscaler == "karpenter" else SMALL)
    api.create(web(6, constraint))
    cluster.rest()
    assert_spread(cluster, constraint, zones, cpus)


@long
@pytest.mark.parametrize(("constraint", "zones", "cpus"), [("none", 1, 2), ("hard", 3, 6)])
def test_the_smallest_node_holds_all_six(api, autoscaled, constraint, zones, cpus):
    cluster = autoscaled("karpenter")
    api.create(web(6, constraint, cpu="100m"))
    cluster.rest()
    assert_spread(cluster, constraint, zones, cpus)


@long
def test_with_a_soft_constraint_the_first_node_to_boot_takes_all(api, autoscaled):
    cluster = autoscaled("karpenter")
    cluster.machines.hold("b", "c")
    api.create(web(6, "soft", cpu="100m"))
    cluster.await_pods()
    claims = api.request("GET", NODE_CLAIMS.path())["items"]
    assert sorted(claim["metadata"]["labels"][ZONE] for claim in claims) == ["a", "b", "c"]
    cluster.machines.hold()
    cluster.rest()
    assert (cluster.per_zone(), cluster.cpus(), cluster.machines.bought) == ([6, 0, 0], 2, 3)


@long
@pytest.mark.parametrize(
    ("autoscaler", "constraint", "zones", "cpus"),
    [
        ("karpenter", "none", 2, 4),
        ("karpenter", "soft", 3, 6),
        ("karpenter", "hard", 3, 6),
        ("cluster-autoscaler", "none", 2, 4),
        ("cluster-autoscaler", "min-domains", 3, 6),
    ],
)
def test_twelve_become_six(api, autoscaled, autoscaler, constraint, zones, cpus):
    cluster = autoscaled(autoscaler, offerings=SMALL)
    fill_a_node_in_each_zone(api, cluster, constraint)
    keep_two_on_each_node(api)
    scale(api, "web", 6)
    cluster.rest()
    assert_spread(cluster, constraint, zones, cpus)


@long
@either
def test_a_sold_out_zone_leaves_hard_pods_pending(api, autoscaled, autoscaler):
    cluster = autoscaled(autoscaler, offerings=SMALL)
    fill_a_node_in_each_zone(api, cluster, "min-domains")
    cluster.sell_out("c")
    scale(api, "web", 18)
    cluster.rest(pending=4)
    assert cluster.per_zone() == [5, 5, 4]
    cluster.restock()
    cluster.rest()
    assert cluster.per_zone() == [6, 6, 6]


@long
@either
def test_a_confined_pool_grows_to_its_limit(api, autoscaled, autoscaler):
    cluster = autoscaled(autoscaler, offerings=SMALL)
    cluster.confine("b")
    cluster.limit(4)
    api.create(web(12))
    cluster.rest(pending=4)
    assert (cluster.per_zone(), cluster.cpus()) == ([0, 8, 0], 4)
    cluster.limit(None)
    cluster.rest()
    assert (cluster.per_zone(), cluster.cpus()) == ([0, 12, 0], 6)


@long
def test_drift_takes_down_one_node_at_a_time(api, autoscaled):
    cluster = autoscaled("karpenter", offerings=SMALL)
    fill_a_node_in_each_zone(api, cluster, "hard")
    with cluster.counting_ready() as ready:
        cluster.drift()
        cluster.rest()
    assert (cluster.per_zone(), cluster.machines.bought) == ([4, 4, 4], 6)
    assert 8 <= ready.lowest < 12


@long
@pytest.mark.parametrize("preferred", [SPOT, ON_DEMAND])
def test_spot_sells_out_and_returns(api, autoscaled, preferred):
    cluster = autoscaled("karpenter", offerings=offerings([2], capacity_types=[ON_DEMAND, SPOT]))
    cluster.sell_out(SPOT)
    wish = node_term(expression(CAPACITY_TYPE, "In", preferred))
    api.create(web(4, affinity=node_affinity(preferred=[(1, wish)])))
    cluster.await_pods()
    assert cluster.per_capacity_type() == {ON_DEMAND: 4}
    cluster.restock()
    cluster.rest()
    assert cluster.per_capacity_type() == {preferred: 4}
