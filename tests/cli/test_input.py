"""What -f takes besides a clean file, and what is said of the rest."""

import gzip
import json
import shutil

import pytest

from tests import objects as o
from tests.cli.commands import EXAMPLE, answer, dump, invoke, refusal, replicas, zones

NODES, WEB = o.zones({"a": 1, "b": 1}), replicas("web", "a1 a1 b1")


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


def zones_and_remarks(*arguments):
    result = invoke("report", *arguments, "-o", "json")
    assert result.exit_code == 0, result.stderr
    return [zones(item) for item in json.loads(result.stdout)["items"]], result.stderr


@pytest.mark.parametrize("command", ["report", "explain"])
def test_names_are_taken_as_kubectl_takes_them(command):
    def items(*names):
        return answer(command, "-f", EXAMPLE, *names)["items"]

    assert items("deploy", "web", "cart") == items("deploy/web", "deploy/cart") != []
    assert items("statefulsets.apps") == items("sts/db") != []
    assert items("sts,deploy") == items(
        "sts/db", *(f"deploy/{n}" for n in ("cart", "search", "web"))
    )
    assert "cannot follow" in refusal(command, "-f", EXAMPLE, "deploy", "sts/db")
    assert "no Deployment 'wbe'" in refusal(command, "-f", EXAMPLE, "deploy", "wbe")


def test_a_pod_may_have_the_name_of_a_kind():
    [item] = answer("explain", "job", on=[NODES, o.pod("job")])["items"]
    assert item["pod"] == "default/job"


def test_a_comma_separates_files_unless_it_is_part_of_a_name(tmp_path):
    write(tmp_path, {"n.json": dump(NODES), "p.json": dump(WEB), "n,p.json": dump(NODES, WEB)})
    expected = [{"a": 2, "b": 1}], ""
    assert zones_and_remarks("-f", f"{tmp_path}/n.json,{tmp_path}/p.json") == expected
    assert zones_and_remarks("-f", tmp_path / "n,p.json") == expected


@pytest.mark.parametrize("content", ["", "\n", "# nothing\n---\n"])
def test_an_empty_file_among_several_is_pointed_out(tmp_path, content):
    write(tmp_path, {"all.json": dump(NODES, WEB), "more.yaml": content})
    for given in (tmp_path, f"{tmp_path}/all.json,{tmp_path}/more.yaml"):
        _, remarks = zones_and_remarks("-f", given)
        assert f"1 empty file ({tmp_path}/more.yaml)" in remarks
    assert refusal("report", "-f", tmp_path, "sts/db").endswith(f"empty: {tmp_path}/more.yaml")


def stored(pods, version="1"):
    metadata = [{"uid": pod["metadata"]["name"], "resourceVersion": version} for pod in pods]
    return [p | {"metadata": p["metadata"] | m} for p, m in zip(pods, metadata, strict=True)]


BUNDLE = {
    "bundle/version.yaml": "apiVersion: troubleshoot.sh/v1beta2\nkind: SupportBundle\nspec: {}",
    "bundle/analysis.json": [{"name": "check", "severity": "debug"}],
    "bundle/app/log.json": '{"kind": "pod", "message": "started"}\nnot JSON: [',
    "bundle/app/values.yaml": "replicas: 3",
    "bundle/cluster-resources/auth-cani-list/default.json": [{"Verbs": ["get"]}],
    "bundle/cluster-resources/pods-errors.json": ["forbidden"],
    "bundle/cluster-resources/nodes.json": {"kind": "NodeList", "items": NODES},
    "bundle/cluster-resources/events/default.json": {
        "kind": "EventList",
        "items": [{"metadata": {"name": "e"}}],
    },
    "bundle/cluster-resources/pods/default.json": {"kind": "PodList", "items": stored(WEB)},
    "bundle/cluster-resources/pods/later.json": stored(replicas("web", "a1", cpu="1"), "2"),
    "bundle/cluster-resources/pods/logs/web.log": "hello",
}


@pytest.mark.parametrize("packed", [None, "gztar", "zip"])
def test_a_support_bundle_is_read_as_it_is(tmp_path, packed):
    bundle = write(tmp_path / "in", BUNDLE)
    if packed:
        bundle = shutil.make_archive(tmp_path / "bundle", packed, bundle)
    zones, remarks = zones_and_remarks("-f", bundle)
    assert zones == [{"a": 2, "b": 1}]
    foreign, logs, repeats, kinds, most = remarks.splitlines()
    assert foreign.startswith("Passed over 5 files")
    assert "web.log" in logs
    assert "(Pod default/web-1-0): dumped again" in repeats
    assert "Event" in kinds
    assert most.startswith("Most of the input was passed over")


def test_what_is_broken_in_a_bundle_is_refused_if_the_answer_could_depend_on_it(tmp_path):
    write(tmp_path, {"nodes.json": dump(NODES), "pods.json": dump(WEB)[:-40]})
    assert refusal("report", "-f", tmp_path).startswith(f"{tmp_path}/pods.json: line 1")
    write(tmp_path, {"pods.json": {"apiVersion": "v1", "metadata": {"name": "p"}}})
    assert "kind: missing" in refusal("report", "-f", tmp_path)


def test_the_binary_files_that_macos_adds_to_an_archive_are_passed_over(tmp_path):
    write(tmp_path, {"all.json": dump(NODES, WEB)})
    (tmp_path / "._all.json").write_bytes(b"\0\5\x16\7\0\2\0\0Mac OS X\xd8\0\0")
    assert zones_and_remarks("-f", tmp_path)[0] == [{"a": 2, "b": 1}]


def test_an_archive_that_was_cut_short_is_refused(tmp_path):
    packed = tmp_path / "bundle.tar.gz"
    shutil.make_archive(tmp_path / "bundle", "gztar", write(tmp_path / "in", BUNDLE))
    packed.write_bytes(packed.read_bytes()[:-300])
    assert refusal("report", "-f", packed).startswith(str(packed))


def test_a_named_file_may_be_gzipped(tmp_path):
    packed = tmp_path / "cluster.json.gz"
    packed.write_bytes(whole := gzip.compress(dump(NODES, WEB).encode()))
    assert zones_and_remarks("-f", packed) == ([{"a": 2, "b": 1}], "")
    for broken in (whole[:-30], dump(NODES, WEB).encode()):
        packed.write_bytes(broken)
        assert refusal("report", "-f", packed).startswith(f"{packed}: cannot be read")


def test_a_file_that_is_named_must_hold_kubernetes_objects(tmp_path):
    write(tmp_path, {"values.yaml": "replicas: 3"})
    assert "not a Kubernetes" in refusal("report", "-f", EXAMPLE, "-f", tmp_path / "values.yaml")


def test_a_folder_that_is_left_out_is_named(tmp_path):
    write(tmp_path, {"nodes.json": dump(NODES), "shop/pods.json": dump(WEB)})
    zones, remarks = zones_and_remarks("-f", tmp_path)
    assert zones == []
    assert f"1 folder ({tmp_path}/shop); -R" in remarks
