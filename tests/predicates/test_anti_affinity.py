import pytest

from spread_scheduler.model.pod import ANTI_AFFINITY_TERMS
from tests.objects import HOST, ZONE, anti_affinity, node, pod, service, term, uid_of, zones
from tests.situations import cluster_of, fitting, notices, place

DB, GOLD, WEB = {"app": "db"}, {"tier": "gold"}, {"app": "web"}
NODES = zones({"a": 2, "b": 1})
TWO_TERMS = anti_affinity(term(DB, HOST), term(GOLD, ZONE))


@pytest.mark.parametrize(
    ("on_a1", "with_all", "with_any"),
    [
        pytest.param([DB | GOLD], ["a2", "b1"], ["b1"], id="one pod matches both terms"),
        pytest.param([DB, GOLD], ["a1", "a2", "b1"], ["b1"], id="two pods match one each"),
        pytest.param([DB], ["a1", "a2", "b1"], ["a2", "b1"], id="one pod matches one"),
    ],
)
def test_all_needs_one_pod_to_break_every_term_and_any_one_term(on_a1, with_all, with_any):
    cluster = cluster_of(NODES, [pod(f"p{i}", labels, on="a1") for i, labels in enumerate(on_a1)])
    assert fitting(pod("new", affinity=TWO_TERMS), cluster) == with_all
    assert fitting(pod("new", affinity=TWO_TERMS), cluster, antiAffinityTerms="any") == with_any


def test_a_node_that_lacks_one_terms_key_passes_all_terms():
    cluster = cluster_of(node("bare"), pod("db", DB | GOLD, on="bare"))
    assert fitting(pod("new", affinity=TWO_TERMS), cluster) == ["bare"]
    assert fitting(pod("new", affinity=TWO_TERMS), cluster, antiAffinityTerms="any") == []


def test_a_running_pods_terms_count_one_by_one():
    cluster = cluster_of(NODES, pod("running", on="a1", affinity=TWO_TERMS))
    assert fitting(pod("new", DB), cluster) == ["a2", "b1"]
    assert fitting(pod("new", GOLD), cluster) == ["b1"]


@pytest.mark.parametrize(
    ("setting", "annotation", "node", "warnings"),
    [
        ("all", None, "a1", {"AntiAffinityRelaxed"}),
        ("any", "all", "a1", {"AntiAffinityRelaxed"}),
        ("any", None, None, set()),
        ("all", "any", None, set()),
        ("all", "every", None, {"InvalidAnnotation"}),
    ],
)
def test_the_annotation_overrides_the_setting_and_a_bad_one_means_any(
    setting, annotation, node, warnings
):
    cluster = cluster_of(zones({"a": 1}), pod("db", DB, on="a1"))
    new = pod(
        "new", affinity=TWO_TERMS, annotations=annotation and {ANTI_AFFINITY_TERMS: annotation}
    )
    told = notices(new, cluster, antiAffinityTerms=setting)
    assert told.keys() == warnings
    assert all(ANTI_AFFINITY_TERMS in note for note in told.values())
    assert place(new, cluster, antiAffinityTerms=setting) == node


@pytest.mark.parametrize("nominated", ["", "a1"])
def test_breaking_a_term_is_the_last_resort(nominated):
    new = pod("new", WEB, affinity=TWO_TERMS)
    running = pod("gold", GOLD, on="a1"), pod("sibling", WEB, on="b1")
    cluster = cluster_of(NODES, service("web"), running, new)
    cluster.nominate(uid_of(new), nominated)
    [(reason, note)] = notices(new, cluster).items()
    assert reason == "UnevenSpread"
    assert note.endswith("The cause is one of the pod's required anti-affinity terms.")
    assert place(new, cluster) == "b1"
