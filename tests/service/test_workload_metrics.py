import asyncio

from structlog.testing import capture_logs

from spread_scheduler.service.workload_metrics import INTERVAL, MAX_SERIES, WorkloadMetrics
from tests import objects as o
from tests.cli.commands import replicas
from tests.fake_clock import on_fake_clock
from tests.scheduling.driver import Driver
from tests.spread.test_shares import MOSTLY_SPOT, annotated, offering
from tests.spread.trees import CAPACITY

NODES = o.zones({"a": 1, "b": 1})
LABELLED = o.namespace("shop", {"spread-scheduler/scheduler-name": "spread-scheduler"})
WEB = "shop/Deployment/web"


def served(families, name):
    [family] = [each for each in families if each.name == f"spread_scheduler_{name}"]
    return {tuple(sample.labels.values()): sample.value for sample in family.samples}


def measuring(*objects):
    driver = Driver(NODES, *objects)
    return driver, WorkloadMetrics(driver.scheduler, lambda: True)


def web(nodes, revision, day=1, ours=True, **spec):
    scheduler = "spread-scheduler" if ours else "default-scheduler"
    pods = replicas("web", nodes, revision, "shop", schedulerName=scheduler, **spec)
    for pod in pods:
        pod["metadata"]["creationTimestamp"] = f"2030-01-{day:02}T00:00:00Z"
    return pods


@on_fake_clock
async def test_a_deployment_has_one_series_whatever_its_revisions():
    _, metrics = measuring(web("a1 a1", "old"), web("b1 b1 b1", "new"))
    figures = await metrics.measure()
    assert served(figures.named(), "workload_skew") == {(WEB, o.ZONE): 3}
    assert served(figures.totals(), "level_uneven_workloads") == {(o.ZONE,): 1, (o.HOST,): 0}


@on_fake_clock
async def test_all_uneven_workloads_are_counted_and_only_the_worst_named():
    slightly = [replicas(f"app{n}", "a1 a1") for n in range(MAX_SERIES + 2)]
    theirs = replicas("theirs", "b1 " * 6, schedulerName="default-scheduler")
    _, metrics = measuring(*slightly, replicas("worst", "a1 " * 5), replicas("one", "a1"), theirs)
    figures = await metrics.measure()
    assert served(figures.totals(), "level_uneven_workloads")[o.ZONE,] == len(slightly) + 1
    named = served(figures.named(), "workload_skew")
    assert len(named) == MAX_SERIES
    assert named.pop(("default/Deployment/worst", o.ZONE)) == 5
    assert set(named.values()) == {2}


async def slipped(metrics):
    figures = await metrics.measure()
    named = served(figures.named(), "workload_slipped_pods")
    assert served(figures.totals(), "slipped_pods") == {(): sum(named.values())}
    return named


@on_fake_clock
async def test_pods_slip_past_only_after_their_namespace_is_labelled():
    driver, metrics = measuring(o.namespace("shop"), web("a1 b1", "before", 1, ours=False))
    assert await slipped(metrics) == {}
    driver.apply(LABELLED)
    assert await slipped(metrics) == {}

    later = web("a1 b1", "later", 2, ours=False)
    driver.apply(later, web("a1", "device", 2, ours=False, resourceClaims=[{"name": "gpu"}]))
    assert await slipped(metrics) == {(WEB,): 2}
    driver.delete(later)
    assert await slipped(metrics) == {}


@on_fake_clock
async def test_a_pod_whose_template_names_its_node_has_slipped_past_nothing():
    driver, metrics = measuring(LABELLED, web("a1", "first", 1))
    for name, node in {"pinned": "a1", "free": None}.items():
        spec = {"namespace": "shop", "schedulerName": "default-scheduler"}
        owner = o.replica_set(name, on=node, **spec)
        member = o.pod(name, owner=owner, on="a1", **spec)
        member["metadata"]["creationTimestamp"] = "2030-01-02T00:00:00Z"
        driver.apply(owner, member)
    assert await slipped(metrics) == {("shop/ReplicaSet/free",): 1}


@on_fake_clock
async def test_a_new_leader_finds_those_that_slipped_past_while_no_replica_ran():
    history = web("a1", "x", 1, ours=False), web("a1", "y", 2), web("a1 b1 b1", "z", 3, ours=False)
    _, metrics = measuring(LABELLED, *history)
    assert await slipped(metrics) == {(WEB,): 3}


@on_fake_clock
async def test_a_detached_pod_is_named_with_its_deployment():
    owner = o.deployment("web", namespace="shop")
    detached = o.pod("web-7d9f8c6b54-moved", owner=owner, on="a1", namespace="shop")
    somebodys = o.pod("web-debug-x7k2p", owner=owner, on="a1", namespace="shop")
    _, metrics = measuring(detached, somebodys, web("a1 b1", "1"))
    figures = await metrics.measure()
    assert served(figures.named(), "workload_detached_pod") == {(WEB, "web-7d9f8c6b54-moved"): 1}
    assert served(figures.totals(), "detached_pods") == {(): 1}


@on_fake_clock
async def test_only_the_leader_reports_and_it_follows_the_cluster():
    driver, leads = Driver(NODES, web("a1 a1", "1")), False
    metrics = WorkloadMetrics(driver.scheduler, lambda: leads)
    running = asyncio.create_task(metrics.run())

    async def skews_after(seconds):
        await asyncio.sleep(seconds)
        return list(served(metrics.named.collect(), "workload_skew").values())

    assert await skews_after(60) == []
    leads = True
    assert await skews_after(2) == [2]
    driver.apply(web("a1 a1 a1", "1"))
    assert await skews_after(INTERVAL) == [3]
    leads = False
    assert await skews_after(INTERVAL) == []
    running.cancel()


@on_fake_clock
async def test_shares_are_judged_by_their_targets():
    shared = annotated(MOSTLY_SPOT)
    met = replicas("met", "a.on-demand.0 b.on-demand.0", **shared)
    driver = Driver(offering(MOSTLY_SPOT), met, replicas("web", "a.spot.0 b.spot.0", **shared))
    figures = await WorkloadMetrics(driver.scheduler, lambda: True).measure()
    key = "default/Deployment/web", CAPACITY
    assert served(figures.named(), "workload_skew") == {key: 4}
    for name, on_demand in (("share_pods", 0), ("share_wanted_pods", 2)):
        expected = {(*key, "on-demand"): on_demand, (*key, "spot"): 2 - on_demand}
        assert served(figures.named(), f"workload_{name}") == expected


@on_fake_clock
async def test_a_key_of_the_settings_shares_that_no_node_has_is_logged_once():
    driver = Driver(NODES, shares={CAPACITY: MOSTLY_SPOT})
    metrics = WorkloadMetrics(driver.scheduler, lambda: True)
    with capture_logs() as logs:
        await metrics.measure()
        await metrics.measure()
    assert [(each["event"], each["key"]) for each in logs] == [("unknown level", CAPACITY)]
