"""Finished workloads: kube-scheduler never grants one wish better and all the others as well."""

from collections import defaultdict

import pytest

from spread_scheduler.model import api
from spread_scheduler.model.settings import Settings
from spread_scheduler.sandbox.waiting import wait_for
from spread_scheduler.scheduling.algorithm import Algorithm
from tests import objects as o
from tests.cluster.differential.oracle import TIMEOUT
from tests.cluster.differential.staging import cluster_of, read_back, stage
from tests.spread.wishful import CASE, WEB, random_case

AT_ONCE = 50  # cases in one cluster


def manifests(case):
    """The ReplicaSet and the Service give kube-scheduler its default spreading."""
    owner = o.replica_set(f"web-{case.name}", case.replicas, WEB, **case.spec())
    spec = case.spec() | {"schedulerName": "default-scheduler"}
    replicas = o.pods(case.replicas, "web", WEB, owner=owner, **spec)
    del owner["metadata"]["uid"]
    service = o.service("web", namespace=case.name)
    return o.flatten([case.nodes(), case.neighbours(), service, owner, replicas])


def case_of(obj):
    return obj.metadata.labels[CASE] if isinstance(obj, api.Node) else obj.metadata.namespace


def ours(objects, settings):
    cluster = cluster_of(objects)
    algorithm, hosts = Algorithm(cluster, settings), []
    for pod in list(cluster.pending.values()):
        placement = algorithm.decide(pod)
        cluster.reserve(pod, placement.node, placement.rank, ())
        hosts.append(placement.node)
    return hosts


def finished(plane, seeds):
    """Each case, with its objects before any replica was placed, and kube-scheduler's nodes."""
    for first in range(seeds.start, seeds.stop, AT_ONCE):
        cases = [random_case(seed) for seed in range(first, min(first + AT_ONCE, seeds.stop))]
        plane.api.create([o.namespace(case.name) for case in cases])
        stage(plane, [each for case in cases for each in manifests(case)])
        objects, hosts = defaultdict(list), defaultdict(list)
        for each in read_back(plane.api):
            objects[case_of(each)].append(each)
        with plane.start_kube_scheduler():
            wait_for("every pod to be bound", lambda: not unbound(plane), TIMEOUT)
        for pod in plane.api.list("Pod", namespace=None):
            if pod["metadata"]["name"].startswith("web-"):
                hosts[pod["metadata"]["namespace"]].append(pod["spec"]["nodeName"])
        yield from ((case, objects[case.name], hosts[case.name]) for case in cases)


def unbound(plane):
    query = {"fieldSelector": "spec.nodeName=", "limit": "1"}
    return plane.api.request("GET", "/api/v1/pods", params=query)["items"]


@pytest.mark.parametrize(
    "seeds", [range(40), pytest.param(range(40, 1040), marks=pytest.mark.long)]
)
def test_kube_scheduler_never_does_better(still_plane, seeds):
    worse, better, worse_with_levels_first = [], 0, 0
    for case, objects, theirs in finished(still_plane, seeds):
        hosts = ours(objects, Settings())
        assert len(hosts) == len(theirs) == case.replicas
        # The second replica avoids the first one's node, whatever that costs a preference.
        without_the_floor = [hosts[0], hosts[0], *hosts[2:]]
        floor_aside = case.room[hosts[0]] > hosts.count(hosts[0]) and case.is_better(
            without_the_floor, than=hosts
        )
        if case.is_better(theirs, than=without_the_floor if floor_aside else hosts):
            worse.append(f"{case.name}: {case.grants(hosts)} against {case.grants(theirs)}")
        better += case.is_better(hosts, than=theirs)
        levels_first = ours(objects, Settings(spread_first=True))
        worse_with_levels_first += case.is_better(theirs, than=levels_first)
    print(f"{len(seeds)} cases: {len(worse)} worse, {better} better;", end=" ")
    print(f"with spreadFirst {worse_with_levels_first} worse")
    assert worse == []
    assert worse_with_levels_first > len(seeds) / 20, "the check must be able to fail"
