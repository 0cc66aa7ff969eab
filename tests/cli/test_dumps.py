"""Dumps and rendered charts as people really send them."""

import json
import re

import pytest
import yaml

from spread_scheduler.manifests import reader
from tests import objects as o
from tests.cli.commands import answer, dump, invoke, refusal, replicas, zones
from tests.cli.test_input import stored, write
from tests.manifests.reading import read
from tests.released.recording import FORMATS

NODES, WEB = o.zones({"a": 1, "b": 1}), replicas("web", "a1 a1 b1")
IN_MID_MOVE = ("-f", FORMATS[1] / "snapshot.yaml")


def applying(tmp_path, *objects):
    return "--apply", write(tmp_path, {"chart.json": dump(*objects)}) / "chart.json"


@pytest.mark.parametrize(
    ("change", "placed", "removed", "total"),
    [
        ("--scale deploy/web=7", 1, 0, 7),
        ("--scale deploy/web=6", 0, 0, None),
        ("--scale deploy/web=5", 0, 1, 5),
        ("--restart deploy/web", 6, 6, 6),
        ("--drain b1", 2, 2, 6),
        ("--lose-zone b", 2, 2, 6),
        ("--fail-zone b", 2, 2, 6),
    ],
)
def test_a_detached_pod_is_no_revision_and_is_not_replaced_again(change, placed, removed, total):
    outcome = answer("simulate", *IN_MID_MOVE, *change.split())
    assert (len(outcome["placed"]), len(outcome["removed"])) == (placed, removed)
    totals = [sum(zones(each["after"]).values()) for each in outcome["workloads"]]
    assert totals == ([total] if total else [])
    assert "taken to be gone: default/web-7fb45c7c66-drs9b" in outcome["notes"][0]


def logged(pod, log):
    mark = f"logs for container main of pod default/{pod} ====\n".encode()
    return b"==== START " + mark + log + b"==== END " + mark


def with_logs(encode):
    def listed(kind, items):
        bare = [{key: item[key] for key in item if key != "kind"} for item in stored(items)]
        return encode({"kind": f"{kind}List", "items": bare}).encode() + b"\n"

    return b"".join(
        [
            listed("Node", NODES),
            listed("Pod", WEB[:2]),
            logged("web-1-0", b""),
            logged("web-1-1", json.dumps(stored([o.pod("logged", on="a1")])[0]).encode() + b"\n"),
            logged("web-1-1", logged("other", b"\xff\x00\x1b[31m{{ [\n") + b"no line break"),
            listed("Pod", WEB[2:]),
            logged("web-1-2", b"x" * 3000 + b"\n"),
        ]
    )


@pytest.mark.parametrize("chunk_size", [1, 50, 10**6])
@pytest.mark.parametrize("streamed_from", [40, 10**6])
@pytest.mark.parametrize("encoding", [None, "utf-16"])
@pytest.mark.parametrize("encode", [json.dumps, lambda value: "---\n" + yaml.safe_dump(value)])
def test_logs_between_lists_are_left_out(encode, encoding, streamed_from, chunk_size, monkeypatch):
    monkeypatch.setattr(reader, "STREAMED_FROM", streamed_from)
    data = with_logs(encode)
    if encoding:  # as PowerShell saves it
        data = data.decode(errors="replace").replace("\n", "\r\n").encode(encoding)
    names = [each.obj.metadata.name for each in read(data, chunk_size=chunk_size)]
    assert names == ["a1", "b1", "web-1-0", "web-1-1", "web-1-2"]


def test_a_dump_with_logs_is_refused_if_it_is_cut_short_or_broken():
    data = with_logs(json.dumps)
    assert "cut short" in refusal("report", "-f", "-", input=data[:-500])
    line = data.count(b"\n") + 1
    assert f"line {line}, column 1" in refusal("report", "-f", "-", input=data + b"oops")


def test_objects_without_a_kind_are_known_by_their_fields(tmp_path):
    items = yaml.safe_load((FORMATS[0] / "snapshot.yaml").read_text())["items"]
    files = {
        f"config/{item.pop('kind').lower()}/{item['metadata']['name']}.json": item
        for item in items
        if item.pop("apiVersion")
    }
    result = invoke("simulate", "--drain", "a1", "-f", write(tmp_path, files), "-o", "json")
    outcome = json.loads(result.stdout)
    assert zones(outcome["workloads"][0]["after"]) == {"a": 0, "b": 6}
    [db] = outcome["pending"]
    assert "didn't match PersistentVolume's node affinity" in db["message"]
    assert "Recognised 13 objects without a kind" in result.stderr


@pytest.mark.parametrize(
    ("uid", "order"), [("00000000-0000-0000-0000-000000000000", 1), ("REDACTED", -1), ("", 1)]
)
@pytest.mark.parametrize(
    "command", ["report", "survive", "explain deploy/web", "simulate --scale deploy/web=4"]
)
def test_a_dump_whose_uids_are_all_alike_gives_the_same_answer(command, order, uid):
    items = yaml.safe_load((FORMATS[1] / "snapshot.yaml").read_text())["items"][::order]
    text = dump(items)
    anonymised = re.sub("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", uid, text)
    arguments = (*command.split(), "-f", "-")
    without_uids = {"detached": None}  # its commands have them
    expected = answer(*arguments, input=text) | without_uids
    assert answer(*arguments, input=anonymised) | without_uids == expected


DB = o.stateful_set("db", 1, claims=[o.claim("data", "fast")])
UNNAMED = o.stateful_set("db", 1, claims=[{"metadata": {"name": "data"}, "spec": {}}])
MOUNTS = {"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "data-db-0"}}]}


@pytest.mark.parametrize(
    ("cluster", "workload", "cause"),
    [
        ([], DB, "there is no StorageClass 'fast'"),
        ([o.storage_class("slow")], DB, "there is no StorageClass 'fast'"),
        ([], UNNAMED, "no StorageClass is named, and there is none to be the default"),
        ([o.storage_class("slow")], UNNAMED, "no StorageClass is named, and no default one"),
        ([], o.stateful_set("db", 1, **MOUNTS), "there is no PersistentVolumeClaim at all"),
        ([o.claim("data-db-0", volumeName="v")], DB, "there is no PersistentVolume at all"),
    ],
)
def test_missing_storage_is_named(tmp_path, cluster, workload, cause):
    sentence = f"No volume for default/data-db-0: {cause}"
    outcome = answer("simulate", *applying(tmp_path, workload), on=[NODES, cluster])
    assert outcome["pending"]
    assert [note for note in outcome["notes"] if note.startswith(sentence)]
    assert sentence in invoke("explain", "sts/db", on=[NODES, cluster, workload]).stderr


def test_storage_that_is_there_is_not_mentioned(tmp_path):
    cluster = [NODES, o.storage_class("fast")]
    outcome = answer("simulate", *applying(tmp_path, DB), on=cluster)
    assert (len(outcome["placed"]), outcome["notes"]) == (1, [])


def test_only_the_hooks_of_an_install_or_upgrade_are_placed(tmp_path):
    idle = ["test", "test-success", "pre-delete", "post-delete, pre-rollback", "post-rollback"]
    hooks = [
        o.pod(f"hook-{number}", annotations={"helm.sh/hook": events})
        for number, events in enumerate([*idle, "pre-rollback, pre-upgrade"])
    ]
    result = invoke("simulate", *applying(tmp_path, hooks), "-o", "json", on=[NODES])
    assert [each["pod"] for each in json.loads(result.stdout)["placed"]] == ["default/hook-5"]
    assert "Passed over 5 Helm hooks (Pod hook-0" in result.stderr


def test_a_hook_that_is_running_takes_room():
    hook = o.pod("test", on="a1", cpu="1", annotations={"helm.sh/hook": "test"})
    cluster = [o.node("a1", cpu="1"), stored([hook]), o.pod("new", cpu="1")]
    assert answer("explain", on=cluster)["items"][0]["chosen"] is None


def config_map(name, settings, app="spread-scheduler"):
    metadata = {"name": name, "labels": {"app.kubernetes.io/name": app}}
    return {"kind": "ConfigMap", "metadata": metadata, "data": {"config.yaml": settings}}


BY_HOST = config_map("ours", f"spreadOver: [{o.HOST}]")


@pytest.mark.parametrize("command", ["report", "explain", "simulate", "survive"])
def test_the_settings_come_from_the_charts_config_map(command, tmp_path):
    others = [config_map("theirs", "[", app="x"), config_map("second", "schedulerName: b")]
    cluster = [NODES, WEB, o.pod("waiting"), others, BY_HOST]
    settings = answer(command, on=cluster)["settings"]
    assert settings["values"]["spreadOver"] == [o.HOST]
    assert settings["from"].endswith("ConfigMap default/ours, and not default/second")

    given = write(tmp_path, {"settings": "{}"}) / "settings"
    assert (
        answer(command, "--config", given, on=cluster)["settings"]["values"] != settings["values"]
    )


def test_a_config_map_that_is_applied_replaces_the_dumps(tmp_path):
    change = applying(tmp_path, config_map("ours", "packing: true"))
    values = answer("simulate", *change, on=[NODES, WEB, BY_HOST])["settings"]["values"]
    assert (values["packing"], values["spreadOver"]) == (True, [o.ZONE, o.HOST])


def test_a_config_map_that_cannot_be_read_is_named():
    result = invoke("report", on=[NODES, WEB, config_map("ours", "spreadOvr: []")])
    assert "the defaults, since the ConfigMap default/ours could not be read" in result.stderr


@pytest.mark.parametrize("command", ["explain", "simulate", "report", "survive"])
@pytest.mark.parametrize("rest", [WEB, o.pod("waiting"), o.deployment("web", 2)])
def test_files_without_nodes_get_no_answer(command, rest):
    assert "no nodes" in refusal(command, on=[rest])


def test_a_kind_that_may_be_the_missing_nodes_is_named():
    assert refusal("report", on=[NODES[0] | {"kind": "Nœud"}, WEB]).endswith("passed over: Nœud")


def test_explain_says_so_if_there_is_no_pod():
    assert "no other pod either" in invoke("explain", on=[NODES]).stderr


@pytest.mark.parametrize(
    "gate",
    [
        "report --max-skew 9",
        "survive --fail-on down",
        "simulate --restart deploy/web --max-skew 9",
        "simulate --max-pending 0",
    ],
)
@pytest.mark.parametrize(("strays", "status"), [(3, 0), (4, 2)])
def test_no_gate_passes_if_most_pods_are_on_unknown_nodes(gate, strays, status):
    elsewhere = [o.pod(f"p{number}", on="missing") for number in range(strays)]
    result = invoke(*gate.split(), on=[NODES, o.deployment("web", 3), WEB, elsewhere])
    assert result.exit_code == status
    assert f"{'4 of 7, are' if status else '3 pods'} on nodes that are not known" in result.stderr


def test_no_gate_passes_on_a_chart_whose_workloads_are_of_other_kinds(tmp_path):
    rollout = o.deployment("api") | {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}
    change = applying(tmp_path, rollout, o.service("api"))
    result = invoke("simulate", *change, "--max-pending", 0, on=[NODES, WEB])
    assert result.exit_code == 2
    assert result.stderr.endswith("no pod, node or built-in workload, only Rollout\n")


def test_no_gate_passes_on_an_export_that_failed(tmp_path):
    empty = write(tmp_path, {"pods.json": ""}) / "pods.json"
    change = applying(tmp_path, o.deployment("web", 2))
    result = invoke("simulate", "-f", empty, *change, "--max-pending", 0, on=[NODES])
    assert result.exit_code == 2
    assert result.stderr.endswith(f"no gate can pass: {empty} is empty\n")


def test_it_is_said_when_most_of_the_input_is_passed_over():
    events = [{"kind": "Event", "metadata": {"name": "e"}}]
    remark = "Most of the input was passed over; the answer rests on 5 objects."
    assert remark in invoke("report", on=[NODES, WEB, events * 6]).stderr
    assert "Most of" not in invoke("report", on=[NODES, WEB, events * 5]).stderr
