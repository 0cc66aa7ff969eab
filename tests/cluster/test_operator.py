"""Which pods the operator takes, in what order, and when it tries them again."""

from collections import Counter
from datetime import datetime
from itertools import count

import pytest

from spread_scheduler.kube.client import ApiError
from spread_scheduler.sandbox.resources import KINDS
from spread_scheduler.sandbox.rollouts import settle
from spread_scheduler.service.intake.cross_check import BACKLOG
from tests.cluster.faults.burst import NODE_READS, POD_READS
from tests.cluster.observe import (
    bound,
    condition_of,
    events_of,
    eventually,
    eventually_passes,
    node_of,
    refused,
)
from tests.cluster.proxy import WATCH
from tests.cluster.test_leader import starting_with
from tests.objects import (
    anti_affinity,
    container,
    deployment,
    host_port,
    manifest,
    namespace,
    node,
    pod,
    pod_affinity,
    pods,
    priority_class,
    spread,
    taint,
    term,
    toleration,
    zones,
)

WEB = {"app": "web"}
KOPF_READS = r"GET /api/v1/pods\?.*schedulerName"


def catch_up(api, name="marker"):
    """Once a later pod is bound, the operator has had its turn at the earlier ones."""
    api.create(pod(name))
    bound(api, name)


def decided(operator):
    """The pods' names, in the order of their log lines."""
    lines = [line for line in operator.logged() if line["event"] in {"scheduled", "unschedulable"}]
    return [line["pod"].removeprefix("default/") for line in lines]


def began(line):
    """A `scheduled` line is written only when the bind is answered."""
    return datetime.fromisoformat(line["timestamp"]).timestamp() - line["duration"]


def test_it_touches_only_the_pods_that_name_it(api, scheduler):
    scheduler(schedulerName="ours")
    _, *others = api.create(
        node("n"),
        pod("default", schedulerName="default-scheduler"),
        pod("other", schedulerName="spread-scheduler"),
        pod("other-too-big", schedulerName="spread-scheduler", cpu="99"),
    )

    api.create(pod("own", schedulerName="ours"))

    eventually(lambda: events_of(api, "own", "Scheduled"))
    assert [api.get("Pod", other["metadata"]["name"]) for other in others] == others
    about_pods = api.list("Event", fields="regarding.kind=Pod")
    assert {event["regarding"]["name"] for event in about_pods} == {"own"}


def test_a_gated_pod_waits_for_its_gate(api, scheduler):
    operator = scheduler()
    api.create(node("n"), pod("gated", schedulingGates=[{"name": "example.com/quota"}]))
    catch_up(api)
    assert condition_of(api, "gated")["reason"] == "SchedulingGated"
    assert "gated" not in decided(operator)

    api.patch("Pod", "gated", {"spec": {"schedulingGates": None}})

    assert bound(api, "gated") == "n"


def test_terminating_and_finished_pods_are_not_scheduled(api, scheduler):
    api.create(node("n"), pod("terminating"), pod("failed"), pod("succeeded"))
    api.patch("Pod", "terminating", {"metadata": {"finalizers": ["example.com/keep"]}})
    api.delete("Pod", "terminating")
    api.patch_status("Pod", "failed", {"phase": "Failed"})
    api.patch_status("Pod", "succeeded", {"phase": "Succeeded"})

    operator = scheduler()
    catch_up(api)

    assert eventually(lambda: decided(operator)) == ["marker"]
    assert [node_of(api, name) for name in ("terminating", "failed", "succeeded")] == [None] * 3


def test_higher_priority_goes_first(api, scheduler):
    api.create(
        node("n", cpu="2"),
        priority_class("high", 1000),
        priority_class("middle", 10),
        pods(20, "low", cpu="1"),
        pod("urgent", cpu="1", priorityClassName="high"),
        pod("wanted", cpu="1", priorityClassName="middle"),
    )

    scheduler(preemption=False)

    assert [bound(api, "urgent"), bound(api, "wanted")] == ["n", "n"]


def test_a_burst_fills_every_node_exactly(api, scheduler):
    scheduler()
    room = {"cpu-bound": 16, "memory-bound": 6, "pod-bound": 9, "part-used": 12, "large": 80}
    api.create(
        node("cpu-bound", "a", cpu="4"),
        node("memory-bound", "a", memory="1536Mi"),
        node("pod-bound", "b", pods=9),
        node("part-used", "b"),
        node("large", "c", cpu="20"),
        pod("foreign", on="part-used", cpu="5", schedulerName="default-scheduler"),
    )

    api.create_many(pods(200, "web", WEB, cpu="250m", memory="256Mi"))

    def every_pod_is_bound_or_refused():
        burst = api.list("Pod", labels="app=web")
        assert all(one["status"].get("conditions") for one in burst)
        return Counter(one["spec"].get("nodeName") for one in burst)

    assert eventually(every_pod_is_bound_or_refused) == room | {None: 200 - sum(room.values())}


OBSTACLES = {
    "a node is added": ([], {}, lambda api: api.create(node("n"))),
    "a node is uncordoned": (
        [node("n", unschedulable=True)],
        {},
        lambda api: api.patch("Node", "n", {"spec": {"unschedulable": False}}),
    ),
    "a taint is removed": (
        [node("n", taints=[taint("gpu")])],
        {},
        lambda api: api.patch("Node", "n", {"spec": {"taints": None}}),
    ),
    "the pod gains a toleration": (
        [node("n", taints=[taint("gpu")])],
        {},
        lambda api: api.patch(
            "Pod",
            "p",
            {
                "spec": {
                    "tolerations": [*api.get("Pod", "p")["spec"]["tolerations"], toleration("gpu")]
                }
            },
        ),
    ),
    "a node is labelled": (
        [node("n")],
        {"nodeSelector": {"disk": "ssd"}},
        lambda api: api.patch("Node", "n", {"metadata": {"labels": {"disk": "ssd"}}}),
    ),
    "a node grows": (
        [node("n", cpu="1")],
        {"cpu": "2"},
        lambda api: api.patch_status("Node", "n", {"allocatable": {"cpu": "2"}}),
    ),
    "a pod finishes": (
        [node("n"), pod("other", on="n", cpu="8")],
        {"cpu": "1"},
        lambda api: api.patch_status("Pod", "other", {"phase": "Succeeded"}),
    ),
    "a pod that repels it is deleted": (
        [node("n"), pod("other", on="n", affinity=anti_affinity(term(WEB)))],
        {},
        lambda api: api.delete("Pod", "other"),
    ),
    "a pod that it avoids is relabelled": (
        [node("n"), pod("other", {"app": "db"}, on="n")],
        {"affinity": anti_affinity(term({"app": "db"}))},
        lambda api: api.patch("Pod", "other", {"metadata": {"labels": None}}),
    ),
    "a pod that it needs is scheduled": (
        [node("n")],
        {"affinity": pod_affinity(term({"app": "db"}))},
        lambda api: api.create(pod("other", {"app": "db"})),
    ),
    "a namespace is labelled": (
        [node("n"), namespace("data"), pod("db", {"app": "db"}, namespace="data", on="n")],
        {
            "affinity": pod_affinity(
                term({"app": "db"}, namespaceSelector={"matchLabels": {"tier": "data"}})
            )
        },
        lambda api: api.patch("Namespace", "data", {"metadata": {"labels": {"tier": "data"}}}),
    ),
}


@pytest.mark.parametrize(("cluster", "needs", "change"), OBSTACLES.values(), ids=OBSTACLES)
def test_a_refused_pod_is_bound_after(api, scheduler, cluster, needs, change, tmp_path):
    api.create(cluster, pod("p", WEB, **needs))
    # The periodic retry would hide a missed change.
    no_retry = "from spread_scheduler.scheduling import queue\nqueue.RETRY_ANYWAY = 3600"
    scheduler(env=starting_with(no_retry, tmp_path))
    assert refused(api, "p")["reason"] == "Unschedulable"

    change(api)

    eventually(lambda: node_of(api, "p") == "n")


def test_a_thousand_unfit_pods_neither_hold_up_one_that_fits_nor_starve(api, proxy, scheduler):
    api.create(node("n"), priority_class("high", 1000))
    # No two ask for the same, so that one refusal cannot stand for them all.
    api.create_many(
        pod(f"unfit-{index}", cpu=f"{9000 + index}m", priorityClassName="high")
        for index in range(1000)
    )
    operator = scheduler(kubeconfig=proxy.kubeconfig())
    eventually(lambda: len(set(decided(operator))) == 1000, timeout=180)
    # Nothing is decided until both watches are back, so all 1,001 pods are due at one moment.
    down = proxy.drop(f"{POD_READS}|{NODE_READS}")
    proxy.cut_watches(f"{POD_READS}|{NODE_READS}")
    for resource in ("pods", "nodes"):
        operator.wait_for("watch broken", resource=resource)
    earlier = len(operator.logged("unschedulable"))
    api.create(node("also-too-small"), pod("fits"))

    down.end()

    def retries():
        return operator.logged("unschedulable")[earlier:]

    its_turn = began(operator.wait_for("scheduled", pod="default/fits"))
    eventually(lambda: len({retry["pod"] for retry in retries()}) == 1000)
    assert sum(began(retry) < its_turn for retry in retries()) < 50

    api.create(node("huge", cpu="10000", pods=1000))
    eventually(lambda: not api.list("Pod", fields="spec.nodeName="), timeout=180)


def test_pods_are_bound_while_kopf_rests_in_a_backlog_and_once_it_is_back(api, proxy, scheduler):
    api.create(node("n", pods=1000), priority_class("high", 1000))
    operator = scheduler(kubeconfig=proxy.kubeconfig())
    eventually(lambda: proxy.open_watches(KOPF_READS))
    no_deciding = proxy.drop(NODE_READS)
    proxy.cut_watches(NODE_READS)
    operator.wait_for("watch broken", resource="nodes")
    api.create_many(pods(2 * BACKLOG, "burst"))
    # The proxy learns that a watch was closed only when it has something to pass on.
    touches = count()

    def kopf_rests():
        api.patch("Pod", "burst-0", {"metadata": {"annotations": {"touch": str(next(touches))}}})
        assert not proxy.open_watches(KOPF_READS)

    eventually_passes(kopf_rests)
    before_rest = len(proxy.seen(KOPF_READS))

    api.create(pod("during", priorityClassName="high"))
    no_deciding.end()

    eventually(lambda: not api.list("Pod", fields="spec.nodeName="))
    eventually(lambda: proxy.open_watches(KOPF_READS))
    back = proxy.seen(KOPF_READS)[before_rest]
    assert WATCH not in back.line, "kopf starts anew, with a list"
    assert proxy.seen("POST .*/during/binding")[0].at < back.at
    api.create(pod("after"))
    assert bound(api, "after") == "n"
    assert not operator.logged("operator restarted")
    assert '"level":"error"' not in operator.output()


def test_a_refused_bind_frees_its_room(api, scheduler):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"]}
    policy = {
        "matchConstraints": {"resourceRules": [rule | {"resources": ["pods/binding"]}]},
        "validations": [{"expression": "!request.name.startsWith('barred')", "message": "barred"}],
    }
    enforced = {"policyName": "bar", "validationActions": ["Deny"]}
    api.create(
        node("n", cpu="1"),
        manifest("ValidatingAdmissionPolicy", "bar", spec=policy),
        manifest("ValidatingAdmissionPolicyBinding", "bar", spec=enforced),
        pod("barred", cpu="1"),
    )
    eventually(lambda: binding_is_denied(api, "barred", "n"))
    scheduler()
    assert "barred" in refused(api, "barred")["message"]

    api.create(pod("allowed", cpu="1"))

    assert bound(api, "allowed") == "n"
    assert node_of(api, "barred") is None


def binding_is_denied(api, name, target):
    binding = {"metadata": {"name": name}, "target": {"name": target}}
    try:
        path = KINDS["Pod"].path("default", name, "binding")
        api.request("POST", path, binding, params={"dryRun": "All"})
    except ApiError as error:
        return "ValidatingAdmissionPolicy" in error.message
    return False


def test_a_terminating_replica_holds_its_room_but_does_not_count_as_spread(api, scheduler, kubelet):
    scheduler()
    hard = [spread(WEB)]
    api.create(
        zones({"a": 1, "b": 1, "c": 1}), deployment("web", 3, topologySpreadConstraints=hard)
    )
    assert settle(api, "web") == {"a": 1, "b": 1, "c": 1}
    [leaving] = api.list("Pod", fields="spec.nodeName=c1")
    kubelet.hold(lambda name: name == leaving["metadata"]["name"])

    api.patch("Node", "c1", {"spec": {"unschedulable": True}})
    api.delete("Pod", leaving["metadata"]["name"], grace=600)

    [replacement] = eventually(lambda: api.list("Pod", labels="app=web", fields="spec.nodeName="))
    message = refused(api, replacement["metadata"]["name"])["message"]
    assert "1 node(s) were unschedulable" in message
    assert "2 node(s) didn't match pod topology spread constraints" in message


def test_a_terminating_pod_holds_its_room_until_it_is_gone(api, scheduler):
    api.create(node("n"), pod("leaving", on="n", cpu="8"))
    api.delete("Pod", "leaving", grace=600)
    scheduler()

    api.create(pod("p", cpu="1"))

    assert "1 Insufficient cpu" in refused(api, "p")["message"]
    api.delete("Pod", "leaving")
    assert bound(api, "p") == "n"


def test_a_running_pods_init_container_takes_room(api, scheduler):
    init = [container("init", cpu="3")]
    api.create(node("n", cpu="4"), pod("running", on="n", cpu="100m", initContainers=init))
    scheduler()

    api.create(pod("two", cpu="2"), pod("one", cpu="1"))

    assert "1 Insufficient cpu" in refused(api, "two")["message"]
    assert bound(api, "one") == "n"


def test_one_host_port_on_two_host_ips_fits_one_node(api, scheduler):
    def listening(name, ip):
        return pod(name, containers=[container(ports=[host_port(80, ip)])])

    scheduler()
    api.create(node("n"), listening("first", "192.0.2.1"), listening("second", "192.0.2.2"))
    assert [bound(api, "first"), bound(api, "second")] == ["n", "n"]

    api.create(listening("everywhere", None))

    assert "didn't have free ports" in refused(api, "everywhere")["message"]
