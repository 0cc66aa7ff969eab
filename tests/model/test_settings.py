from typing import get_args

import pytest

from spread_scheduler.model.settings import PriorityName, Settings, parse_settings
from tests.objects import anti_affinity, node, pod, term
from tests.situations import cluster_of, explained


@pytest.mark.parametrize("document", [None, {}, {"weights": None, "preemption": None}])
def test_what_is_left_empty_has_its_default(document):
    assert parse_settings(document) == Settings()


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (["preemption"], "must be a mapping with these keys: schedulerName, "),
        ({"spreadSelector": "any"}, r"'spreadSelector' \(did you mean spreadSelectors\?\)"),
        ({1: 2}, "unknown setting 1; allowed: schedulerName, "),
        ({"antiAffinityTerms": "none"}, "antiAffinityTerms cannot be 'none'; allowed: all or any"),
        ({"preemption": "false"}, "preemption cannot be 'false'; allowed: true or false"),
        ({"schedulerName": ""}, "schedulerName cannot be ''; allowed: a lower-case DNS name"),
        ({"schedulerName": "Spread"}, "schedulerName cannot be 'Spread'"),
        ({"schedulerName": "spread\n"}, "schedulerName cannot be"),
        ({"serviceAntiAffinityLabel": "rack=1"}, "serviceAntiAffinityLabel cannot be 'rack=1'"),
        ({"serviceAntiAffinityLabel": "rack\n"}, "serviceAntiAffinityLabel cannot be"),
        ({"weights": {"ZoneRank": 1, "Zones": 1}}, "cannot be {'Zones': 1}; .*ZoneBalance"),
        ({"weights": {"ZoneRank": -1}}, "cannot be {'ZoneRank': -1}; .* from 0 to 1000"),
        ({"weights": {"ZoneRank": float("nan")}}, "cannot be {'ZoneRank': nan}"),
        ({"weights": [1]}, r"weights cannot be \[1\]"),
    ],
)
def test_a_wrong_setting_gets_one_line_with_the_key_and_what_is_allowed(document, message):
    with pytest.raises(ValueError, match=message) as error:
        parse_settings(document)
    assert "\n" not in str(error.value)


WEB = {"app": "web"}


def test_every_priority_can_be_given_a_weight():
    def scored(**weights):
        settings = {"serviceAntiAffinityLabel": "rack", "weights": weights}
        apart = pod("p", WEB, affinity=anti_affinity(preferred=[(1, term(WEB))]))
        told = explained(apart, cluster_of(node("m"), node("n")), **settings)
        return {name.partition("(")[0] for name in told.nodes[0].scores}

    assert all(name in scored() - scored(**{name: 0}) for name in get_args(PriorityName))
