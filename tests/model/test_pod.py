import weakref

import pytest

from spread_scheduler.model.pod import ZONE_RANK
from tests.objects import pod, spread
from tests.situations import parsed


def test_replicas_share_what_they_have_in_common_until_the_last_is_gone():
    replicas = [parsed(pod(name, {"app": "fleeting"}, on=name, cpu="123m")) for name in "ab"]
    assert replicas[0].template is replicas[1].template
    assert replicas[0].label_set is replicas[1].label_set
    shared = weakref.ref(replicas[0].template), weakref.ref(replicas[0].label_set)
    replicas.clear()
    assert [each() for each in shared] == [None, None]


def test_pods_that_differ_in_a_label_named_by_match_label_keys_share_no_template():
    constraints = [spread({"app": "web"}, matchLabelKeys=["rev"])]
    old, new = (parsed(pod("p", {"rev": r}, topologySpreadConstraints=constraints)) for r in "12")
    assert old.template.hard_spread != new.template.hard_spread


@pytest.mark.parametrize(
    "fields",
    [
        {"on": "a1"},
        {"terminating": True},
        {"schedulingGates": [{"name": "example.com/wait"}]},
        {"status": {"phase": "Failed"}},
    ],
)
def test_bound_terminating_gated_and_finished_pods_are_not_schedulable(fields):
    assert parsed(pod("p")).schedulable
    assert not parsed(pod("p", **fields)).schedulable


@pytest.mark.parametrize("text", ["", "-1", "1.0", "first", "\u00b2", "9" * 5000])
def test_a_rank_that_we_cannot_have_written_is_no_rank(text):
    assert parsed(pod("p", annotations={ZONE_RANK: text})).rank is None
