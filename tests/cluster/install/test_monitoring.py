"""What the chart's monitoring sees of a running release, with the chart's roles."""

import re
import ssl
from contextlib import closing
from http.client import HTTPSConnection

from prometheus_client.parser import text_string_to_metric_families

from tests.chart.rendering import MONITORING, dashboard, only, render
from tests.cli.commands import launch
from tests.cluster.admission.pods import DEFAULT, LABEL, OURS
from tests.cluster.install import duties
from tests.cluster.install.release import Release
from tests.cluster.observe import eventually, eventually_passes
from tests.objects import (
    ZONE,
    anti_affinity,
    deployment,
    expression,
    manifest,
    namespace,
    node_affinity,
    node_term,
    pod,
    replica_set,
    term,
)

SELECTOR = re.compile(r"(\w+)\{(.*?)\}")
MATCHER = re.compile(r'(\w+)(=~?)"(.*?)"')
GROUPING = re.compile(r"\b(?:by|on) \((.*?)\)")
PROMQL = {"absent", "histogram_quantile", "increase", "max", "max_over_time", "rate", "sum"}
PROMQL |= {"and", "offset", "or", "unless"}
ADDED_BY_PROMETHEUS = {"namespace", "job", "instance", "pod"}
TRUE_ONLY_OF_THE_LEADER = ("scheduler_pending_pods", "uneven_workloads")


def queries(objects):
    """Each query, with its legend."""
    [group] = only("PrometheusRule", objects)["spec"]["groups"]
    targets = [target for panel in dashboard(objects)["panels"] for target in panel["targets"]]
    return [(query["expr"], query.get("legendFormat", "")) for query in group["rules"] + targets]


def check(query, legend, samples, target):
    other_words = re.sub(r"\[.*?\]", "", GROUPING.sub("", SELECTOR.sub("", query)))
    assert set(re.findall(r"\b[a-z_]+", other_words)) <= PROMQL, query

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


def scrape(replica, token=None):
    """As the ServiceMonitor says to."""
    [port] = [p["containerPort"] for p in replica.container["ports"] if p["name"] == "metrics"]
    tls = ssl.create_default_context()
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    with closing(HTTPSConnection(replica.ip, port, context=tls, timeout=60)) as server:
        server.request(
            "GET", "/metrics", headers={"Authorization": f"Bearer {token}"} if token else {}
        )
        reply = server.getresponse()
        return reply.status, reply.read().decode()


def scrapers_account(objects):
    """Helm cannot install the rest here, since the Prometheus Operator's kinds are not served."""
    scrapers = [o for o in objects if "scraper" in str(o["metadata"]) + str(o.get("subjects"))]
    return [o for o in scrapers if o["kind"] != "Secret"]


def create_something_for_each_alert(api):
    duties.add_nodes(api)
    in_shop = {"namespace": "shop"}
    prefers_a = node_affinity(preferred=[(100, node_term(expression(ZONE, "In", "a")))])
    api.create(namespace("shop", {LABEL: OURS}), pod("huge", cpu="100"))
    [web] = api.create(deployment("checkout", 4, affinity=prefers_a, **in_shop))
    api.create([pod(f"db-{on}", {"app": "db"}, on=on, **in_shop) for on in ("a1", "b1")])
    apart = anti_affinity(term({"app": "db"}), term({"app": "cache"}))
    api.create(pod("relaxed", affinity=apart, **in_shop))
    api.create(pod("checkout-7d9f8c6b54-moved", owner=web, on="a1", **in_shop))


def report(plane):
    return launch("report", "-A", f"--kubeconfig={plane.kubeconfig}").stdout.replace("\n", " ")


def test_a_webhook_that_is_not_called_is_noticed_and_names_are_for_the_scraper(
    plane, api, kubelet, start, route_to, audit
):
    release = Release(plane).install(replicas=1, monitoring={"namedMetrics": {"enabled": True}})
    release.pods()
    # The probe makes no pod, so none of this is in its way.
    restricted = {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    api.patch("Namespace", release.namespace, {"metadata": restricted})
    api.create(manifest("ResourceQuota", "full", release.namespace, spec={"hard": {"pods": "0"}}))
    objects = render(f"--namespace={release.namespace}", monitoring=MONITORING)
    api.create(scrapers_account(objects))
    create_something_for_each_alert(api)
    [leader] = start(release)

    # Nothing leads the Service to the replica yet.
    assert "Nothing listens" in leader.wait_for("webhook unreachable")["cause"]
    api.create(replica_set("slipped", 1, namespace="shop", schedulerName=DEFAULT))
    [slipped] = eventually(lambda: api.list("Pod", "shop", labels="app=slipped"))
    name = slipped["metadata"]["name"]
    binding = {"metadata": {"name": name}, "target": {"name": "a1"}}
    api.request("POST", f"/api/v1/namespaces/shop/pods/{name}/binding", binding)
    assert "spread_scheduler_webhook_reachable 0.0" in leader.get("/metrics")[1]
    eventually(lambda: "go to the default scheduler. Nothing listens" in report(plane))
    route_to(leader)
    leader.wait_for("webhook reachable")
    eventually(lambda: "does not call" not in report(plane))
    assert len(api.list("Lease", release.namespace)) == 1

    [endpoint] = only("ServiceMonitor", objects)["spec"]["endpoints"]
    secret = only("Secret", objects)["metadata"]
    assert endpoint["authorization"]["credentials"]["name"] == secret["name"]
    account = secret["annotations"]["kubernetes.io/service-account.name"]
    token = plane.service_account_token(account, release.namespace)
    target = {"namespace": release.namespace, "job": release.name}

    def all_queries_hold():
        _, text = scrape(leader, token)
        samples = [s for family in text_string_to_metric_families(text) for s in family.samples]
        for query, legend in queries(objects):
            check(query, legend, samples, target)
        assert '{level="topology.kubernetes.io/zone",workload="shop/Deployment/checkout"}' in text
        assert "spread_scheduler_anti_affinity_relaxed_total 1.0" in text

    eventually_passes(all_queries_hold, timeout=60)
    others = None, "made-up", plane.service_account_token(release.name, release.namespace)
    refusals = [scrape(leader, each) for each in others]
    assert [status for status, _ in refusals] == [401, 401, 403]
    for _, text in (*refusals, leader.get("/metrics")):
        assert not re.search("shop|checkout", text)
    assert not [uri for _, uri in audit.refused() if "reviews" in uri or "leases" in uri]


def test_pending_pods_and_totals_are_read_from_the_leader_alone():
    found = [
        query
        for query, _ in queries(render(monitoring=MONITORING))
        if any(name in query for name in TRUE_ONLY_OF_THE_LEADER)
    ]
    assert len(found) >= len(TRUE_ONLY_OF_THE_LEADER)
    assert all("and on (instance) (leader_election_master_status{" in query for query in found)
