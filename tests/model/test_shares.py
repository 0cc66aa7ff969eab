import pytest

from spread_scheduler.model.settings import parse_settings
from spread_scheduler.model.shares import Shares, read_shares

EXPECTED = (Shares("kind", ("on-demand", "spot", "*"), (2500, 7500, 0), (2, 0, 0)),)


@pytest.mark.parametrize(
    "text",
    [
        "kind:\n  on-demand: {weight: 25, min: 2}\n  spot: 75\n",
        "\ufeff# mostly spot\r\nkind:\r\n\ton-demand: {weight: 25%, min: '2'}\r\n\tspot: 75 %\r\n",
        '{"kind":{"on-demand":{"weight":25.0,"min":2},"spot":"75%"}}',
        '{\n\t"kind": {\n\t\t"on-demand": {"weight": 25, "min": 2},\n\t\t"spot": 75\n\t}\n}',
    ],
)
def test_yaml_and_json_read_alike(text):
    assert read_shares(text) == EXPECTED


def test_the_settings_have_the_same_form():
    shares = {"kind": {"on-demand": {"weight": 25, "min": 2}, "spot": "75%"}}
    assert parse_settings({"shares": shares}).parsed_shares == EXPECTED
    with pytest.raises(
        ValueError, match="shares is wrong: spot has True, which must be put in quotes"
    ):
        parse_settings({"shares": {"spot": {True: 1}}})


def test_a_value_stays_the_text_that_the_label_has():
    assert read_shares("v: {true: 1, 1.10: 1, no: 1}")[0].values == ("true", "1.10", "no", "*")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "must be a mapping"),
        ("spot: 3", "spot must be a mapping"),
        ("kind: {spot: -1}", "the weight of spot cannot be '-1'"),
        ("kind: {spot: {wieght: 1}}", "spot has 'wieght'; allowed: weight and min"),
        ("kind: {spot: {weight: 1, min: 25%}}", "the min of spot cannot be '25%'"),
        ("kind: {spot: [1]}", "cannot be a list"),
        ("kind: {spot: 0}", "no value of kind has a weight above 0"),
        ("kind: {spot: 1, spot: 2}", "'spot' twice"),
        ("kind:\n  spot: 1\n  *: 1", "not YAML or JSON in line 3"),
        ("a b: {spot: 1}", "'a b' is not the key of a label"),
        ("kind: {on demand: 1}", "'on demand' under kind is not the value of a label"),
        ("kubernetes.io/hostname: {a: 1}", "cannot have shares"),
        pytest.param("[" * 2000, "nested more than 8 deep", id="brackets"),
        pytest.param("{" * 2000, "nested more than 8 deep", id="braces"),
        pytest.param("- " * 1000, "not YAML or JSON", id="dashes"),
        ("#" * 2049, "longer than 2048 characters"),
    ],
)
def test_a_mistake_is_named(text, words):
    assert words in read_shares(text)


def test_a_value_that_yaml_has_read_as_false_is_refused_too():
    with pytest.raises(ValueError, match="has False, which must be put in quotes"):
        parse_settings({"shares": {"spot": {False: 1}}})
