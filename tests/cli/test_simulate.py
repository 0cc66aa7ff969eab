import pytest

from tests import objects as o
from tests.cli.commands import answer, dump, level, refusal, replicas, text

NODES = o.zones({"a": 2, "b": 1, "c": 1})
APART = o.anti_affinity(o.term({"app": "web"}))


@pytest.fixture
def file(tmp_path):
    def write(*objects):
        (tmp_path / "change.json").write_text(dump(*objects))
        return tmp_path / "change.json"

    return write


def after(outcome, name="web"):
    return next(level(w["after"])[0] for w in outcome["workloads"] if w["name"] == name)


def removed(outcome):
    return {each["pod"].removeprefix("default/"): each["reason"] for each in outcome["removed"]}


def daemon_set(name, **spec):
    return o.deployment(name, **spec) | {"kind": "DaemonSet"}


def test_a_new_deployment_and_job_are_spread(file):
    outcome = answer("simulate", "--apply", file(o.deployment("web", 6), o.job("j", 3)), on=[NODES])
    assert after(outcome) == {"a": 2, "b": 2, "c": 2}
    assert after(outcome, "j") == {"a": 1, "b": 1, "c": 1}


def test_workloads_in_the_files_that_have_no_pods_are_started_first():
    cluster = [NODES, o.deployment("web", 3)]
    assert len(answer("simulate", on=cluster)["placed"]) == 3
    [web] = answer("simulate", "--lose-zone", "a", on=cluster)["workloads"]
    assert (level(web["before"])[0], level(web["after"])[1]) == ({"a": 1, "b": 1, "c": 1}, 1)


def test_only_a_changed_template_rolls_out(file):
    cluster = [NODES, o.deployment("web", 3, cpu="500m"), replicas("web", "a1 a1 a2", cpu="500m")]
    same = answer("simulate", "--apply", file(o.deployment("web", 3, cpu=0.5)), on=cluster)
    assert same["workloads"] == same["placed"] == []
    for changed in (o.deployment("web", 3, cpu="1"), o.deployment("web", 3)):
        outcome = answer("simulate", "--apply", file(changed), on=cluster)
        assert after(outcome) == {"a": 1, "b": 1, "c": 1}
        assert list(removed(outcome).values()) == ["Updated"] * 3


@pytest.mark.parametrize(
    ("strategy", "finishes"),
    [({}, False), ({"rollingUpdate": {"maxUnavailable": 1}}, True), ({"type": "Recreate"}, True)],
)
def test_a_rollout_with_no_node_for_its_surge_pod_sticks(strategy, finishes):
    web = o.deployment("web", 2, affinity=APART, fields={"strategy": strategy})
    cluster = [o.zones({"a": 1, "b": 1}), web, replicas("web", "a1 b1", affinity=APART)]
    outcome = answer("simulate", "--restart", "deploy/web", on=cluster)
    assert len(outcome["placed"]) == len(outcome["removed"]) == 2 * finishes
    if not finishes:
        assert "maxUnavailable" in outcome["pending"][0]["message"]
        assert outcome["notes"] == ["The rollout of Deployment default/web would not finish."]


def test_a_scale_down_takes_unbound_then_cheap_then_crowded_pods():
    pods = replicas("web", "a1 a1 b1 c1 c1", schedulerName="default-scheduler")
    pods[4]["spec"] |= {"nodeName": None, "nodeSelector": {"no": "such"}}
    pods[2]["metadata"]["annotations"] = {"controller.kubernetes.io/pod-deletion-cost": "-5"}
    outcome = answer(
        "simulate", "--scale", "deploy/web=2", on=[NODES, o.deployment("web", 5), pods]
    )
    assert list(removed(outcome)) == ["web-1-4", "web-1-2", "web-1-0"]


def test_settings_change_the_answer(tmp_path):
    (tmp_path / "settings.yaml").write_text("spreadSelectors: none")
    cluster = [
        o.node("a1", "a", cpu="64", memory="256Gi"),
        o.node("b1", "b"),
        o.deployment("web", 4, cpu="1"),
    ]
    assert after(answer("simulate", on=cluster)) == {"a": 2, "b": 2}
    unspread = answer("simulate", "--config", tmp_path / "settings.yaml", on=cluster)
    assert after(unspread) == {"a": 4, "b": 0}


def test_a_drain_moves_replicas_keeps_daemons_and_loses_bare_pods():
    daemon = o.pod("logs-1", owner=daemon_set("logs"), on="b1")
    budget = o.disruption_budget("web", {"app": "web"}, minAvailable=2)
    cluster = [NODES, replicas("web", "a1 b1"), daemon, o.pod("bare", on="b1"), budget]
    outcome = answer("simulate", "--drain", "b1", on=cluster)
    assert after(outcome) == {"a": 1, "b": 0, "c": 1}
    assert removed(outcome) == {"bare": "Drained", "web-1-1": "Drained"}
    assert "default/web allows no disruption" in outcome["notes"][0]
    assert "Lost: default/bare" in text("simulate", "--drain", "b1", on=cluster)


def test_a_stateful_pod_waits_for_the_zone_of_its_volume_and_holds_up_the_next():
    cluster = [
        NODES,
        o.storage_class("disk"),
        o.stateful_set("db", 3, claims=[o.claim("d", "disk")]),
    ]
    outcome = answer("simulate", "--lose-zone", "a", "--drain", "b1", on=cluster)
    pending = {each["pod"]: each["message"] for each in outcome["pending"]}
    assert list(pending) == ["default/db-0", "default/db-1"]
    assert "PersistentVolume's node affinity" in pending["default/db-0"]

    too_big = answer("simulate", on=[NODES, o.stateful_set("db", 2, cpu="9")])
    assert too_big["pending"][1]["message"].startswith("Not created")


def test_a_stateful_set_rolls_out_down_to_its_partition_and_shrinks_from_the_top():
    strategy = {"updateStrategy": {"rollingUpdate": {"partition": 1}}}
    cluster = [NODES, o.stateful_set("db", 4, fields=strategy)]
    outcome = answer("simulate", "--scale", "sts/db=3", "--restart", "sts/db", on=cluster)
    assert removed(outcome) == {"db-3": "ScaledDown", "db-2": "Updated", "db-1": "Updated"}


def test_each_replica_gets_an_ephemeral_volume_of_its_own():
    scratch = {
        "name": "s",
        "ephemeral": {"volumeClaimTemplate": {"spec": o.claim("s", "d")["spec"]}},
    }
    cluster = [NODES, o.storage_class("d"), o.deployment("web", 3, volumes=[scratch])]
    assert after(answer("simulate", "--lose-zone", "a", on=cluster)) == {"b": 2, "c": 1}


def test_a_preempted_replica_is_replaced_or_left_pending(file):
    cluster = [o.node("n", cpu="2"), replicas("web", "n", cpu="2")]
    change = file(o.priority_class("high", 9), o.pod("urgent", cpu="1", priorityClassName="high"))
    outcome = answer("simulate", "--apply", change, on=cluster)
    assert outcome["placed"] == [{"pod": "default/urgent", "node": "n"}]
    assert removed(outcome) == {"web-1-0": "Preempted"}
    assert "1 Insufficient cpu" in outcome["pending"][0]["message"]


def test_a_new_node_gets_its_daemons_before_a_waiting_pod(file):
    cluster = [o.node("n", cpu="2"), daemon_set("logs", cpu="1"), o.pod("big", cpu="3")]
    outcome = answer("simulate", "--apply", file(o.node("m", cpu="3")), on=cluster)
    assert [each["node"] for each in outcome["placed"]] == ["m"]
    assert [each["pod"] for each in outcome["pending"]] == ["default/big"]


def test_a_node_that_is_applied_again_keeps_what_the_manifest_leaves_out(file):
    labelled = {"kind": "Node", "metadata": {"name": "b1", "labels": {"ssd": "yes"}}}
    cluster = [NODES, o.deployment("web", cpu="1", nodeSelector={"ssd": "yes"})]
    assert after(answer("simulate", "--apply", file(labelled), on=cluster)) == {"b": 1}


def test_pods_of_another_scheduler_are_said_to_be_an_estimate():
    outcome = answer("simulate", on=[NODES, o.deployment("web", schedulerName="default-scheduler")])
    assert "Pods of default-scheduler" in outcome["notes"][0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (["--drain", "z9"], "--drain: there is no node 'z9'"),
        (["--lose-zone", "z"], "the zones are: a, b, c"),
        (["--scale", "deploy/web"], "allowed: KIND/NAME=N"),
        (["--scale", "deploy/web=999999"], "more than the limit, 150,000"),
        (["--restart", "deploy/wbe"], "--restart: there is no Deployment 'wbe'"),
        (["--restart", "web"], "allowed: KIND/NAME of a Deployment"),
        (["--apply", "-"], "-f or --apply, not both"),
    ],
)
def test_a_change_that_cannot_be_made_is_refused(change, message):
    assert message in refusal("simulate", *change, on=[NODES, o.deployment("web")])


def test_a_template_that_names_a_missing_class_is_blamed_with_its_file(file):
    change = file(o.deployment("web", priorityClassName="high"))
    line = refusal("simulate", "--apply", change, on=[NODES])
    assert line.startswith(f"{change}: Deployment default/web: spec.template")


def test_a_wrong_annotation_is_noted_once(file):
    web = o.deployment("web", 3, annotations={"spread-scheduler/spread-selectors": "some"})
    [note] = answer("simulate", "--apply", file(web), on=[NODES])["notes"]
    assert "and 2 more: The annotation spread-scheduler/spread-selectors cannot be 'some'" in note
