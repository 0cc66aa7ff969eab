"""Preemption by the running operator. Without a kubelet, victims stay terminating."""

import pytest

from tests.cluster.observe import (
    await_priority_class,
    bound,
    condition_of,
    events_of,
    eventually,
    node_of,
    refused,
)
from tests.objects import disruption_budget, node, pod, pods, priority_class

PRIORITIES = {"low": 1, "middle": 10, "high": 100, "top": 1000}
FRESH_READ = "GET .*/pods/urgent$"


@pytest.fixture(autouse=True)
def priority_classes(api):
    api.create([priority_class(name, value) for name, value in PRIORITIES.items()])
    await_priority_class(api, "top")  # the last one created


def ranked(name, priority, cpu, labels=None, **rest):
    return pod(name, labels, cpu=cpu, priorityClassName=priority, **rest)


def full_node(name, priority="low"):
    """Four CPUs, taken by the pods <name>-0 to <name>-3."""
    return [node(name, cpu="4"), *pods(4, name, on=name, cpu="1", priorityClassName=priority)]


def terminating(api):
    listed = (one["metadata"] for one in api.list("Pod"))
    return {metadata["name"] for metadata in listed if "deletionTimestamp" in metadata}


def nominated(api, name):
    return api.get("Pod", name)["status"].get("nominatedNodeName")


def let_go(api, count):
    """Waits for that many victims, removes them as a kubelet would, and returns their names."""
    eventually(lambda: len(terminating(api)) >= count)
    victims = terminating(api)
    for name in victims:
        api.delete("Pod", name)
    return victims


def test_as_few_and_as_low_as_will_do_are_marked_told_and_deleted(api, scheduler):
    api.create(
        full_node("m", "middle"),
        node("n", cpu="4"),
        ranked("small", "low", "1", on="n"),
        ranked("large", "low", "2", on="n"),
        ranked("dearer", "middle", "1", on="n"),
    )
    api.patch_status("Pod", "small", {"startTime": "2020-01-01T00:00:00Z"})
    running = scheduler()

    [urgent] = api.create(ranked("urgent", "high", "2"))

    [event] = eventually(lambda: events_of(api, reason="Preempted"))
    assert event["regarding"]["name"] == "large"
    assert event["note"] == f"Preempted by pod {urgent['metadata']['uid']} on node n"
    mark = condition_of(api, "large", kind="DisruptionTarget")
    assert (mark["status"], mark["reason"]) == ("True", "PreemptionByScheduler")
    assert api.get("Pod", "large")["metadata"]["deletionGracePeriodSeconds"] == 30
    assert running.logged("preempted", pod="default/large", node="n", preemptor="default/urgent")
    eventually(lambda: nominated(api, "urgent") == "n")
    assert node_of(api, "urgent") is None
    assert let_go(api, 1) == {"large"}
    assert bound(api, "urgent") == "n"
    assert not terminating(api)


@pytest.mark.parametrize(
    ("priority", "cpu", "settings", "words"),
    [
        ("middle", "1", {}, "No preemption victims found"),
        ("high", "5", {}, "Insufficient cpu"),
        ("polite", "1", {}, "not eligible due to preemptionPolicy=Never"),
        ("high", "1", {"preemption": False}, "Insufficient cpu"),
    ],
    ids=["equal priority", "no going would help", "Never", "turned off"],
)
def test_nobody_is_deleted(api, scheduler, priority, cpu, settings, words):
    api.create(full_node("n", "middle"), priority_class("polite", 100, preemptionPolicy="Never"))
    running = scheduler(**settings)

    api.create(ranked("urgent", priority, cpu))

    assert words in refused(api, "urgent")["message"]
    assert running.stop() == 0
    assert not terminating(api)
    assert nominated(api, "urgent") is None


@pytest.mark.usefixtures("kubelet")
def test_a_disruption_budget_is_spared_until_nothing_else_will_do(api, scheduler):
    api.create(
        [node("m", cpu="1"), ranked("guarded", "low", "1", {"app": "guarded"}, on="m")],
        [node("n", cpu="1"), ranked("dearer", "middle", "1", on="n")],
        disruption_budget("guarded", {"app": "guarded"}, minAvailable=1),
    )
    eventually(lambda: api.get("PodDisruptionBudget", "guarded")["status"]["currentHealthy"])
    scheduler()

    api.create(ranked("first", "high", "1"))
    assert bound(api, "first") == "n"

    api.create(ranked("second", "high", "1"))
    assert bound(api, "second") == "m"


@pytest.mark.parametrize("restarted", [False, True], ids=["", "after a restart"])
def test_freed_room_is_kept_for_the_nominated_pod(api, scheduler, restarted):
    api.create(full_node("n"), ranked("urgent", "high", "2"))
    running = scheduler()
    eventually(lambda: len(terminating(api)) == 2 and nominated(api, "urgent") is not None)
    if restarted:
        running.kill()
        scheduler()

    api.delete("Pod", terminating(api).pop())
    api.create(ranked("opportunist", "low", "1"))

    assert "Insufficient cpu" in refused(api, "opportunist")["message"]
    assert len(let_go(api, 1)) == 1
    assert bound(api, "urgent") == "n"
    assert node_of(api, "opportunist") is None
    assert not terminating(api)


def test_a_preemptor_whose_bind_is_refused_keeps_its_room(api, proxy, scheduler):
    api.create(full_node("n"))
    scheduler(kubeconfig=proxy.kubeconfig())
    refusal = proxy.answer(403, "POST .*/urgent/binding", times=None)
    api.create(ranked("urgent", "high", "1"))
    let_go(api, 1)
    eventually(lambda: refusal.hits >= 2)

    api.create(ranked("replacement", "low", "1"))
    assert "Insufficient cpu" in refused(api, "replacement")["message"]
    assert nominated(api, "urgent") == "n"

    refusal.end()
    assert bound(api, "urgent") == "n"
    assert not terminating(api)


def test_a_nomination_is_cleared_when_its_node_can_no_longer_help(api, scheduler):
    api.create(full_node("n"), ranked("urgent", "high", "2"))
    scheduler()
    eventually(lambda: nominated(api, "urgent") == "n")

    api.patch("Node", "n", {"spec": {"unschedulable": True}})

    eventually(lambda: nominated(api, "urgent") is None)


def test_a_higher_preemptor_takes_over_the_nomination(api, scheduler):
    api.create(full_node("n"), ranked("urgent", "high", "4"))
    scheduler()
    eventually(lambda: len(terminating(api)) == 4 and nominated(api, "urgent") == "n")

    api.create(ranked("more-urgent", "top", "4"))

    eventually(lambda: (nominated(api, "more-urgent"), nominated(api, "urgent")) == ("n", None))
    let_go(api, 4)
    assert bound(api, "more-urgent") == "n"
    assert node_of(api, "urgent") is None


def test_a_preemptor_that_goes_elsewhere_frees_the_room_kept_for_it(api, scheduler):
    api.create(full_node("n"), ranked("urgent", "high", "2"))
    scheduler()
    eventually(lambda: len(terminating(api)) == 2)
    api.delete("Pod", terminating(api).pop())
    api.create(ranked("opportunist", "low", "1"))
    refused(api, "opportunist")

    api.create(node("new", cpu="2"))

    assert (bound(api, "urgent"), bound(api, "opportunist")) == ("new", "n")


@pytest.mark.parametrize("nodes", [["n"], ["m", "n"]], ids=["one node", "two nodes"])
def test_two_preemptors_at_once_each_delete_their_share(api, scheduler, nodes):
    api.create(*map(full_node, nodes), pods(2, "urgent", cpu="2", priorityClassName="high"))
    running = scheduler()

    let_go(api, 4)

    assert {bound(api, "urgent-0"), bound(api, "urgent-1")} <= set(nodes)
    assert len(running.logged("preempted")) == 4
    assert len(api.list("Pod")) == 4 * len(nodes) - 2


def bind_by_hand(api):
    binding = {"metadata": {"name": "urgent"}, "target": {"name": "elsewhere"}}
    api.request("POST", "/api/v1/namespaces/default/pods/urgent/binding", binding)


def recreate(api):
    api.delete("Pod", "urgent")
    api.create(ranked("urgent", "low", "2"))


@pytest.mark.parametrize(
    "change",
    [lambda api: api.delete("Pod", "urgent"), bind_by_hand, recreate],
    ids=["deleted", "bound", "recreated"],
)
def test_a_preemptor_that_waits_no_longer_deletes_nobody(api, proxy, scheduler, change):
    api.create(full_node("n"), ranked("urgent", "high", "2"))
    read = proxy.hold(FRESH_READ)
    running = scheduler(kubeconfig=proxy.kubeconfig())
    eventually(lambda: read.hits and proxy.open_watches(r"/pods\?(?!.*schedulerName)"))

    proxy.silence_watches()  # so that only the fresh read can tell
    change(api)
    read.end()

    running.wait_for("abandoned", pod="default/urgent")
    assert not proxy.seen("^DELETE|PATCH .*/pods/n-")


@pytest.mark.parametrize(
    ("change", "victims"),
    [
        (lambda api: api.create(node("new", cpu="2", labels={"for": "urgent"})), 0),
        (lambda api: api.patch("Node", "n", {"metadata": {"labels": {"for": None}}}), 0),
        (lambda api: api.delete("Pod", "n-0"), 1),
    ],
    ids=["room elsewhere", "the node no longer suits", "a neighbour leaves"],
)
def test_nobody_is_deleted_whose_going_has_ceased_to_help(api, proxy, scheduler, change, victims):
    wanted = {"for": "urgent"}
    api.create(full_node("n"), ranked("urgent", "high", "2", nodeSelector=wanted))
    api.patch("Node", "n", {"metadata": {"labels": wanted}})
    read = proxy.hold(FRESH_READ)
    running = scheduler(kubeconfig=proxy.kubeconfig())
    eventually(lambda: read.hits)

    change(api)
    api.create(node("spare"), pod("seen-after-the-change", cpu="8"))
    bound(api, "seen-after-the-change")
    read.end()

    running.wait_for("abandoned", pod="default/urgent")
    eventually(lambda: len(terminating(api)) == victims)
    assert running.stop() == 0
    assert len(terminating(api)) == victims


@pytest.mark.parametrize("request_line", ["PATCH .*/pods/victim/status", "DELETE .*/pods/victim"])
def test_a_victims_namesake_is_not_touched(api, proxy, scheduler, request_line):
    api.create(node("n", cpu="1"), ranked("victim", "low", "1", on="n"))
    held = proxy.hold(request_line)
    running = scheduler(kubeconfig=proxy.kubeconfig())
    api.create(ranked("urgent", "high", "1"))
    eventually(lambda: held.hits)

    api.delete("Pod", "victim")
    [namesake] = api.create(ranked("victim", "low", "1", on="elsewhere"))
    held.end()

    assert bound(api, "urgent") == "n"
    assert api.get("Pod", "victim") == namesake
    assert not running.logged("preempted")
    assert not running.logged("scheduling error")


def test_a_preemption_that_fails_halfway_goes_on_where_it_began(api, proxy, scheduler):
    api.create(full_node("m"), node("n", cpu="4"), pods(2, "n", on="n", cpu="2"))
    api.patch("Node", "n", {"spec": {"unschedulable": True}})
    refusal = proxy.answer(403, "DELETE .*/pods/m-3", times=None)
    running = scheduler(kubeconfig=proxy.kubeconfig())
    api.create(ranked("urgent", "high", "2"))
    assert "Preemption failed" in running.wait_for("scheduling error")["message"]

    api.patch("Node", "n", {"spec": {"unschedulable": False}})  # where one lesser victim would do
    eventually(lambda: "terminating pod on the nominated node" in refused(api, "urgent")["message"])

    refusal.end()
    assert terminating(api) == {"m-2"}
    assert nominated(api, "urgent") == "m"


def test_an_unreadable_reply_only_delays_the_preemption(api, proxy, scheduler):
    api.create(full_node("n"), ranked("urgent", "high", "1"))
    proxy.answer(200, FRESH_READ, text="<html>Please sign in</html>")

    running = scheduler(kubeconfig=proxy.kubeconfig())

    assert "Preemption failed" in running.wait_for("scheduling error")["message"]
    assert len(let_go(api, 1)) == 1
    assert bound(api, "urgent") == "n"


def test_lost_replies_cost_no_further_victim(api, proxy, scheduler):
    api.create(full_node("m"), full_node("n"), ranked("urgent", "high", "2"))
    lost = proxy.lose_reply("^DELETE", times=None)
    running = scheduler(kubeconfig=proxy.kubeconfig())
    running.wait_for("scheduling error")
    eventually(lambda: running.logged("unschedulable", attempt=2))

    lost.end()

    assert len(let_go(api, 2)) == 2
    bound(api, "urgent")
    assert not terminating(api)
