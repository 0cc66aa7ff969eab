import pytest

from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.manifests.targets import parse_name, parse_selector
from spread_scheduler.model.selectors import matches


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("web-1", ("", "Pod", "web-1")),
        ("po/web-1", ("", "Pod", "web-1")),
        ("shop/web-1", ("shop", "Pod", "web-1")),
        ("deploy/web", ("", "Deployment", "web")),
        ("deployment.apps/web", ("", "Deployment", "web")),
        ("StatefulSets/db", ("", "StatefulSet", "db")),
    ],
)
def test_names_are_spelt_as_for_kubectl(text, expected):
    assert parse_name(text) == expected


@pytest.mark.parametrize(
    ("text", "selects"),
    [
        ("", True),
        ("app=web", True),
        ("app==web, a.io/tier != back", True),
        ("app=web,a.io/tier=back", False),
        ("app in (db, web),a.io/tier", True),
        ("app notin (db,web)", False),
        ("!app", False),
        ("!canary,canary!=yes", True),
        ("app=", False),
    ],
)
def test_selectors_are_kubectls(text, selects):
    assert matches(parse_selector(text), {"app": "web", "a.io/tier": "front"}) is selects


@pytest.mark.parametrize("text", ["app:web", "app in db", "=web", "app=web,"])
def test_a_selector_that_cannot_be_read_is_refused(text):
    with pytest.raises(BadInput, match="allowed: key=value"):
        parse_selector(text)
