"""Holds the alerts and the dashboard against the metrics that a running scheduler serves."""

import re

from prometheus_client.parser import text_string_to_metric_families

from tests.chart.rendering import MONITORING, dashboard, only, render
from tests.cluster.install import duties
from tests.cluster.install.release import Release
from tests.cluster.observe import eventually_passes, refused
from tests.objects import ZONE, deployment, expression, node_affinity, node_term, pod, service

SELECTOR = re.compile(r"(\w+)\{(.*?)\}")
MATCHER = re.compile(r'(\w+)(=~?)"(.*?)"')
GROUPING = re.compile(r"\b(?:by|on) \((.*?)\)")
PROMQL = {"absent", "and", "histogram_quantile", "increase", "max", "rate", "sum"}
ADDED_BY_PROMETHEUS = {"namespace", "job", "instance", "pod"}
TRUE_ONLY_OF_THE_LEADER = ("scheduler_pending_pods", "uneven_workloads", "_skew")


def queries(objects):
    """Each query, with its legend."""
    [group] = only("PrometheusRule", objects)["spec"]["groups"]
    targets = [target for panel in dashboard(objects)["panels"] for target in panel["targets"]]
    return [(query["expr"], query.get("legendFormat", "")) for query in group["rules"] + targets]


def check(query, legend, samples, target):
    other_words = re.sub(r"\[.*?\]", "", GROUPING.sub("", SELECTOR.sub("", query)))
    assert set(re.findall(r"[a-z_]+", other_words)) <= PROMQL, query

    labels = set(ADDED_BY_PROMETHEUS)
    for name, selector in SELECTOR.findall(query):
        matchers = MATCHER.findall(selector)
        equal = {label: value for label, operator, value in matchers if operator == "="}
        assert target.items() <= equal.items(), f"{query} reads the series of others too"
        series = [s.labels for s in samples if s.name == name]
        selected = [own for own in series if equal.items() <= (own | target).items()]
        assert selected, f"{query} selects none of {series}"
        assert not selected[0].keys() & ADDED_BY_PROMETHEUS, f"Prometheus would rename {selected}"
        labels |= selected[0].keys()
        assert {label for label, _, _ in matchers} <= labels, query

    named = " ".join(GROUPING.findall(query) + re.findall(r"\{\{(.*?)\}\}", legend))
    assert set(re.findall(r"\w+", named)) <= labels, query


def test_every_query_selects_series_that_the_scheduler_serves(plane, api, kubelet, start):
    release = Release(plane).install(replicas=1)
    [leader] = start(release)
    duties.add_nodes(api)
    api.create(pod("huge", cpu="100"))
    refused(api, "huge")
    prefers_a = node_affinity(preferred=[(100, node_term(expression(ZONE, "In", "a")))])
    api.create(service("web"), deployment("web", 4, affinity=prefers_a))

    objects = render(f"--namespace={release.namespace}", monitoring=MONITORING)
    target = {"namespace": release.namespace, "job": release.name}
    [endpoint] = only("ServiceMonitor", objects)["spec"]["endpoints"]

    def all_queries_hold():
        _, text = leader.get(endpoint["path"], endpoint["port"])
        samples = [s for family in text_string_to_metric_families(text) for s in family.samples]
        for query, legend in queries(objects):
            check(query, legend, samples, target)

    eventually_passes(all_queries_hold, timeout=120)


def test_pending_pods_and_skew_are_read_from_the_leader_alone():
    found = [
        query
        for query, _ in queries(render(monitoring=MONITORING))
        if any(name in query for name in TRUE_ONLY_OF_THE_LEADER)
    ]
    assert len(found) >= len(TRUE_ONLY_OF_THE_LEADER)
    assert all("and on (instance) (leader_election_master_status{" in query for query in found)
