"""One namespace has pods that are costly to decide, and a plain pod arrives in another. 300 nodes.

Timed as in `bystander`, to the same target. Memory is the scheduler's peak over the whole run.
"""

from contextlib import contextmanager

from tests import objects
from tests.benchmarks.contenders import KUBE, OURS
from tests.benchmarks.populations import node_name
from tests.benchmarks.scenarios.bystander import NODES, TROUBLED, measure_beside, targets
from tests.scheduling import large_pods

DB = {"app": "db"}


def _pod(name, labels=None, **spec):
    return objects.pod(name, labels, namespace=TROUBLED, **spec)


@contextmanager
def _hopeless_preemptors(plane, scale):
    """200 pods repel a pod that is on every node, so no one node's victims are enough."""
    plane.api.create(objects.priority_class("urgent", 1000))
    plane.api.create_many(_pod(f"db-{i}", DB, on=node_name(i)) for i in range(scale(NODES)))
    apart = objects.anti_affinity(objects.term(DB, objects.ZONE))
    plane.api.create_many(
        _pod(f"urgent-{i}", priorityClassName="urgent", affinity=apart) for i in range(scale(200))
    )
    yield


@contextmanager
def _wide_term(plane, scale):
    """One running pod's terms have 1,500 namespaces and 1,500 values."""
    plane.api.create(_pod("wide", on=node_name(0), **large_pods.namespaces_and_values(scale(1500))))
    yield


def _many_terms(builder):
    @contextmanager
    def trouble(plane, scale):
        """5 pods have 600 terms each, and each term selects 2,000 pods that all differ."""
        plane.api.create_many(
            _pod(f"running-{i}", {"app": f"app-{i}"}, on=node_name(i % scale(NODES)))
            for i in range(scale(2000))
        )
        plane.api.create_many(_pod(f"broad-{i}", **builder(scale(600))) for i in range(5))
        yield

    return trouble


@contextmanager
def _many_resources(plane, scale):
    """A running pod and 5 waiting ones each ask for 5,000 extended resources."""
    greedy = large_pods.extended_resources(scale(5000))
    plane.api.create(_pod("running", on=node_name(0), **greedy))
    plane.api.create_many(_pod(f"greedy-{i}", **greedy) for i in range(5))
    yield


CASES = {
    "hopeless-preemptors": _hopeless_preemptors,
    "wide-term": _wide_term,
    "many-preferred-terms": _many_terms(large_pods.broad_preferred_terms),
    "many-required-terms": _many_terms(large_pods.broad_required_terms),
    "many-resources": _many_resources,
}
CONTENDERS = (OURS, KUBE)
RUNS = 1
TARGETS = targets(CASES)


def measure(case, contender, scale):
    return measure_beside(CASES[case], contender, scale)
