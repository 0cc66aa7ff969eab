import copy
import json
from contextlib import suppress

import pytest

from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.model.settings import Settings
from spread_scheduler.simulation.changes import Changes, simulate
from tests import objects as o
from tests.manifests.reading import load

POD = "kind: Pod\nmetadata: {name: p, %s}\nspec: {containers: [{name: c, %s}], %s}"


def pod_of(metadata="", container="", spec=""):
    [pod] = load(POD % (metadata, container, spec)).pods()
    return pod


def test_numbers_nulls_and_timestamps_are_read_as_the_api_server_reads_them():
    pod = pod_of(
        "creationTimestamp: 2026-01-02T03:04:05Z, annotations: null, labels: {worker: }",
        "resources: {requests: {cpu: 0.5, memory: 1e3}, limits: null}, ports: [null]",
        "affinity: , tolerations: ",
    )
    assert pod.template.requests == {"pods": 1, "cpu": 500, "memory": 1000}
    assert (pod.key, pod.created) == ("default/p", "2026-01-02T03:04:05Z")
    assert pod.label_set.labels == {"worker": ""}


@pytest.mark.parametrize(
    "text",
    [
        "kind: List\nitems: [{kind: List, items: [{kind: Node, metadata: {name: n}}]}, null]",
        "kind: NodeList\nitems: [{metadata: {name: n}}]",
        '[{"kind": "Node", "metadata": {"name": "n"}}]',
        "kind: Widget\nspec: 5\n---\nkind: Node\nmetadata: {name: n}\n---\nkind: List\nitems: null",
        "kind: Node\nmetadata: {name: n}\n---\nkind: Node\nmetadata: {name: n}",
        "kind: Node\nmetadata: {name: n}\n---\napiVersion: longhorn.io/v1\nkind: Node",
    ],
)
def test_lists_repeats_and_foreign_kinds_leave_just_the_node(text):
    assert list(load(text).cluster.nodes.by_name) == ["n"]


def test_pods_that_were_copied_with_their_uid_are_both_there():
    stored = [o.pod(name, on="n") for name in ("p", "q")]
    for pod in stored:
        pod["metadata"] |= {"uid": "1", "resourceVersion": "1"}
    assert [pod.name for pod in load(json.dumps(stored)).pods()] == ["p", "q"]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (("labels: {v: 1.10}", "", ""), "metadata.labels.v: 1.1 is not text; put it in quotes"),
        (
            ("", "", "nodeSelector: {zone: 'a '}"),
            "spec.nodeSelector.zone: 'a ' only looks like 'a'",
        ),
        (("labels: {app: \uff57eb}", "", ""), r"metadata.labels.app: '\uff57eb' only looks like"),
        (("", "", "nodeSelector: {ssd: yes}"), "spec.nodeSelector.ssd: true is not text"),
        (
            ("", "resources: {limits: {memory: 1GB}}", ""),
            "spec.containers[0].resources.limits.memory: '1GB' is not a quantity",
        ),
        (("", "resources: {request: {}}", ""), "spec.containers[0].resources.request: unknown"),
        (
            ("", "", "tolerations: [{operator: exists}]"),
            "spec.tolerations[0].operator: 'exists' is not one of Equal, Exists",
        ),
        (("", "", "tolerations: [{effect: NoSchedul}]"), "spec.tolerations[0].effect: 'NoSchedul'"),
        (
            ("", "", "topologySpreadConstraints: [{whenUnsatisfiable: Never}]"),
            "spec.topologySpreadConstraints[0].whenUnsatisfiable: 'Never' is not one of",
        ),
        (("", "", "affinity: {podAntiaffinity: {}}"), "spec.affinity.podAntiaffinity: unknown"),
        (
            ("", "", "nodeselector: {}"),
            "spec.nodeselector: unknown field; did you mean nodeSelector",
        ),
        (("", "", "toleration: []"), "spec.toleration: unknown field; did you mean tolerations?"),
        (("", "affinity: {}", ""), "spec.containers[0].affinity: belongs in the pod's spec"),
        (("", "", "affinity: {.: 5}"), "spec.affinity..: unknown field"),
        (("", "", "nodeName: 7"), "spec.nodeName: Expected `str`, got `int`"),
        (("", "", "priorityClassName: high"), "spec.priorityClassName: there is no PriorityClass"),
    ],
)
def test_a_wrong_field_is_named_with_its_file_and_object(parts, message):
    with pytest.raises(BadInput) as raised:
        pod_of(*parts)
    assert str(raised.value).startswith(f"f.yaml: Pod default/p: {message}")


def selector(*expression):
    return {"selector": o.match(None, o.expression(*expression))}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"replica": 3}, "replica: unknown field; did you mean replicas?"),
        ({"schedulerName": "s"}, "schedulerName: belongs in the pod's spec, beside `containers`"),
        ({"selector": o.match({"app": "x"})}, "selector: the template has no label app=x"),
        (selector("app", "In"), "selector.matchExpressions[0].values: In takes one or more"),
        (selector("app", "Exists", "w"), "selector.matchExpressions[0].values: Exists takes none"),
    ],
)
def test_a_workload_that_kubectl_could_not_apply_is_refused(fields, message):
    with pytest.raises(BadInput) as raised:
        load(json.dumps(o.deployment("w", fields=fields)))
    assert str(raised.value) == f"f.yaml: Deployment default/w: spec.{message}"


def test_a_controller_without_a_template_selects_pods_but_makes_none():
    bare = o.manifest("ReplicaSet", "w", spec={"selector": o.match({"app": "w"})})
    snapshot = load(json.dumps(bare) + json.dumps(o.pod("p", {"app": "w"})))
    [pod] = snapshot.pods()
    assert len(snapshot.cluster.controllers.of(pod.label_set)) == 1

    with pytest.raises(BadInput, match=r"ReplicaSet default/w: spec\.template: missing"):
        simulate(load(json.dumps(bare)), Settings(), Changes())


def test_an_empty_value_of_a_chart_gets_the_api_servers_default():
    assert pod_of(spec="schedulerName: ''").template.scheduler_name == "default-scheduler"
    unset = {"podManagementPolicy": "", "updateStrategy": {"type": ""}}
    [db] = load(json.dumps(o.stateful_set("db", fields=unset))).controllers.values()
    assert db.spec.pod_management_policy == "OrderedReady"
    assert db.spec.update_strategy.type == "RollingUpdate"


def test_fields_that_scheduling_does_not_read_are_passed_over():
    assert pod_of("", "resizePolicy: []", "hostnameOverride: h, nextYears: 1").name == "p"


def test_a_mapping_may_be_repeated_if_it_is_the_same():
    assert pod_of("labels: {a: b}, labels: {a: b}").label_set.labels == {"a": "b"}
    with pytest.raises(BadInput, match="'labels' is given twice"):
        pod_of("labels: {a: b}, labels: {a: c}")


def test_a_mistake_in_an_edited_dump_is_found_too():
    stored = o.pod("p", tolerations=[{"operator": "exists"}])
    stored["metadata"] |= {"uid": "1", "resourceVersion": "1"}
    with pytest.raises(BadInput, match=r"Pod default/p: spec.tolerations\[0\].operator"):
        load(json.dumps(stored))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("replicas: 3", "document 1: kind: missing"),
        ("just words", "document 1 is not a Kubernetes object"),
        ("kind: Deploymnet", "'Deploymnet' is spelt Deployment"),
        ("kind: \uff2c\uff49\uff53\uff54\nitems: []", "is spelt List"),
        ("kind: LIST\nitems: []", "'LIST' is spelt List"),
        ("kind: Node\nmetadata: {name: ''}", "Node: metadata.name: missing"),
        ("kind: List\nitems: [{kind: Node}]", "document 1, item 1: Node: metadata.name: missing"),
        (
            "kind: Node\nmetadata: {name: n}\n---\nkind: Node\nmetadata: {name: n, labels: {a: b}}",
            "Node n: metadata.name: already defined differently in f.yaml",
        ),
    ],
)
def test_a_wrong_object_is_refused(text, message):
    with pytest.raises(BadInput, match=message):
        load(text)


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in children:
        yield (*path, key)
        if isinstance(child, dict | list):
            yield from places(child, (*path, key))


RICH_SPEC = {
    "containers": [o.container(cpu="1", resources={"a.io/gpu": "1"}, ports=[o.host_port(80)])],
    "hostNetwork": True,
    "resources": {"limits": {"memory": "1Gi"}},
    "priorityClassName": "system-node-critical",
    "tolerations": [o.toleration("k", "v")],
    "affinity": o.anti_affinity(preferred=[(1, o.term({"app": "w"}, matchLabelKeys=["app"]))]),
    "volumes": [{"name": "v", "ephemeral": {"volumeClaimTemplate": o.claim("v")}}],
}


@pytest.mark.parametrize(
    "obj",
    [
        o.pod("p", {"app": "w"}, **RICH_SPEC),
        o.stateful_set("w", claims=[o.claim("data")], **RICH_SPEC),
        o.deployment("w", fields={"strategy": {"rollingUpdate": {"maxSurge": "10%"}}}),
        o.replication_controller("w"),
        o.node("m", "a", taints=[o.taint("k")]),
        o.volume("v", zone="a"),
        o.claim("c", volumeName="v"),
        o.disruption_budget("b", {"app": "w"}, minAvailable=1),
    ],
    ids=lambda obj: obj["kind"],
)
def test_no_value_in_the_wrong_place_causes_a_traceback(obj):
    outcomes = set()
    for *path, key in places(obj):
        for wrong in (None, "x", -1, True, [], [["x"]], {}, {"x": {}}):
            broken = holder = copy.deepcopy(obj)
            for step in path:
                holder = holder[step]
            holder[key] = wrong
            outcome = "refused"
            with suppress(BadInput):
                simulate(load(json.dumps([o.node("n"), broken])), Settings(), Changes())
                outcome = "read"
            outcomes.add(outcome)
    assert outcomes == {"read", "refused"}
