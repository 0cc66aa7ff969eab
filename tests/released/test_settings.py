"""The released settings and annotations still load, with the same defaults and effects."""

import json

import pytest
import yaml

from tests.cli.commands import answer
from tests.objects import (
    anti_affinity,
    container,
    expression,
    node,
    node_affinity,
    node_term,
    pod,
    pod_affinity,
    taint,
    term,
)
from tests.released.recording import FORMATS, INPUTS, assert_kept

SETTINGS = FORMATS[0] / "settings.yaml"
STORED = yaml.safe_load(SETTINGS.read_text())
each_format = pytest.mark.parametrize("stored", FORMATS, ids=lambda folder: folder.name)
PREFERENCES = yaml.safe_load((INPUTS / "preferences.yaml").read_text())["items"]
TERMS, SELECTORS = "spread-scheduler/anti-affinity-terms", "spread-scheduler/spread-selectors"


@pytest.fixture
def explain(tmp_path):
    """Explains the pod `new`; extra keywords are settings."""

    def run(cluster=PREFERENCES, annotations=None, **settings):
        *others, new = cluster
        new = new | {"metadata": new["metadata"] | {"annotations": annotations or {}}}
        (tmp_path / "settings").write_text(json.dumps(settings))
        found = answer("explain", "new", "--config", tmp_path / "settings", on=[*others, new])
        return found["items"][0]

    return run


def scores(item, priority):
    return [one["scores"].get(priority) for one in item["nodes"]]


def fitting(item):
    return [one["name"] for one in item["nodes"] if one["fits"]]


@each_format
def test_a_stored_file_with_every_key_loads_whole(stored):
    file = stored / "settings.yaml"
    found = answer("explain", "-f", INPUTS / "preferences.yaml", "--config", file)
    assert fitting(found["items"][0]) == ["a1", "b1"]
    given, used = yaml.safe_load(file.read_text()), found["settings"]["values"]
    assert given.pop("weights") == used["weights"]
    assert_kept(given, used)


@each_format
def test_the_defaults(explain, stored):
    released = yaml.safe_load((stored / "default-values.yaml").read_text())["config"]
    assert explain(**released) == explain()


@pytest.mark.parametrize(("value", "nodes"), [("all", ["a1", "a2", "b1"]), ("any", ["a1", "b1"])])
def test_anti_affinity_terms(explain, value, nodes):
    other = "any" if value == "all" else "all"
    assert fitting(explain(antiAffinityTerms=value)) == nodes
    assert fitting(explain(annotations={TERMS: value}, antiAffinityTerms=other)) == nodes


@pytest.mark.parametrize(("value", "score"), [("all", 50.0), ("any", 66.6667), ("none", 100.0)])
def test_spread_selectors(explain, value, score):
    other = "any" if value == "all" else "all"
    by_annotation = explain(annotations={SELECTORS: value}, spreadSelectors=other)
    assert_kept(score, scores(explain(spreadSelectors=value), "ZoneBalance")[-1])
    assert_kept(score, scores(by_annotation, "ZoneBalance")[-1])


@pytest.mark.parametrize(("annotation", "read_as"), [(TERMS, "any"), (SELECTORS, "all")])
def test_a_wrong_annotation(explain, annotation, read_as):
    item = explain(annotations={annotation: "some"})
    assert item["nodes"] == explain(annotations={annotation: read_as})["nodes"]
    assert_kept([{"reason": "InvalidAnnotation", "message": "<string>"}, "..."], item["notices"])


def test_even_scale_down_can_be_turned_off(explain):
    assert scores(explain(evenScaleDown=False), "ZoneRank") == [None] * 3


def test_preemption_can_be_turned_off():
    files = ("-f", INPUTS / "cluster", "-f", INPUTS / "urgent.yaml")
    [item] = answer("explain", "shop/urgent", *files, "--config", SETTINGS)["items"]
    assert (item["nominated"], item["victims"]) == (None, [])


@pytest.mark.parametrize("priority", STORED["weights"])
def test_a_weight_of_0_turns_a_priority_off(explain, priority):
    item = explain(serviceAntiAffinityLabel="rack", weights={priority: 0})
    assert scores(item, priority) == [None] * 3


def opposed_nodes():
    """TaintToleration and the two allocation priorities prefer x; the others prefer y."""
    y = node("y", "a", labels={"disk": "ssd"}, taints=[taint("spot", effect="PreferNoSchedule")])
    y["status"]["images"] = [{"names": ["example.com/new:1"], "sizeBytes": 900_000_000}]
    wants_new = pod_affinity(preferred=[(1, term({"app": "new"}))])
    affinity = node_affinity(preferred=[(1, node_term(expression("disk", "Exists")))])
    affinity |= anti_affinity(preferred=[(1, term({"app": "noisy"}))])
    main = container(cpu="1", memory="1Gi", image="example.com/new:1")
    return [
        node("x", "a"),
        y,
        pod("noisy", {"app": "noisy"}, on="x"),
        pod("busy", on="y", cpu="4", affinity=wants_new),
        pod("new", {"app": "new"}, affinity=affinity, containers=[main]),
    ]


@pytest.mark.parametrize(
    ("priority", "weight", "opponent"),
    [
        ("TaintToleration", 3, "NodeAffinity"),
        ("NodeAffinity", 2, "TaintToleration"),
        ("InterPodAffinity", 2, "TaintToleration"),
        ("ExistingPodAffinity", 2, "LeastAllocated"),
        ("LeastAllocated", 1, "ImageLocality"),
        ("BalancedAllocation", 1, "ImageLocality"),
        ("ImageLocality", 1, "LeastAllocated"),
    ],
)
def test_default_weights(explain, priority, weight, opponent):
    """The choice flips where the opponent's weighted lead equals the priority's."""
    cluster = opposed_nodes()
    item = explain(cluster)
    (x, y), (opposed_x, opposed_y) = scores(item, priority), scores(item, opponent)
    break_even = weight * (x - y) / (opposed_y - opposed_x)
    off = {name: 0 for name in STORED["weights"] if name != priority}

    chosen = [
        explain(cluster, weights=off | {opponent: break_even * factor})["chosen"]
        for factor in (0.95, 1.05)
    ]

    assert chosen == (["x", "y"] if x > y else ["y", "x"])
