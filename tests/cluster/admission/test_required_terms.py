"""A pod that the webhook takes keeps Kubernetes' meaning of its required anti-affinity terms."""

from tests.cluster.admission.pods import (
    DEFAULT,
    OURS,
    assert_only_taken_pods_get_kubernetes_rule_for_terms,
    ordinary,
    scheduler_given,
)
from tests.cluster.admission.test_webhook import register, soon_gives
from tests.cluster.observe import bound, refused
from tests.objects import anti_affinity, node, pod, term

BROKER, ZOOKEEPER = {"app": "broker"}, {"app": "zookeeper"}


def broker(name, scheduler_name):
    apart = anti_affinity(term(BROKER), term(ZOOKEEPER))
    return pod(name, BROKER, namespace="shop", affinity=apart, schedulerName=scheduler_name)


def test_a_broker_that_was_taken_is_never_bound_beside_zookeeper(api, replica, authority):
    register(api, authority, shop=replica().port)
    soon_gives(api, OURS, "shop")
    api.create(node("a1"), pod("zookeeper", ZOOKEEPER, namespace="shop", on="a1"))

    api.create(broker("taken", DEFAULT))
    assert api.get("Pod", "taken", "shop")["spec"]["schedulerName"] == OURS
    assert "anti-affinity" in refused(api, "taken", "shop")["message"]
    api.create(broker("names-us", OURS))
    assert bound(api, "names-us", "shop") == "a1"
    api.create(node("a2"))
    assert bound(api, "taken", "shop") == "a2"

    assert_only_taken_pods_get_kubernetes_rule_for_terms(api)
    full = {"note": "x" * (256 * 2**10 - len("note"))}
    assert scheduler_given(api, ordinary(annotations=full)) == DEFAULT
