"""The API server takes the zone constraint as the webhook words it."""

import pytest

from spread_scheduler.model.hints import ADDED_CONSTRAINT, HARD, SOFT
from tests.cluster.admission.pods import OURS, dry_run, ordinary
from tests.cluster.admission.test_webhook import register, soon_gives
from tests.objects import HOST, replica_set, spread, zones

WEB = {"app": "web"}


@pytest.mark.parametrize(
    ("setting", "fields"),
    [("soft", {"when": SOFT}), pytest.param("hard", {"minDomains": 2}, marks=pytest.mark.long)],
)
def test_a_replica_gets_it_beside_its_own(api, replica, authority, setting, fields):
    api.create(zones({"a": 1, "b": 1}))
    register(api, authority, shop=replica(autoscaling={"constraint": setting}).port)
    soon_gives(api, OURS, "shop")
    for own in ([], [spread(WEB, HOST)]):
        built = ordinary(labels=WEB, owner=replica_set("web"), topologySpreadConstraints=own)
        stored = dry_run(api, built)
        added = spread(WEB, nodeTaintsPolicy="Honor", **fields)
        assert stored["spec"]["topologySpreadConstraints"] == [*own, added]
        assert stored["metadata"]["annotations"][ADDED_CONSTRAINT] == fields.get("when", HARD)
