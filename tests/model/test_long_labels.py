"""A long label that a pod names many times is held once. The webhook and the commands get such
pods, since nothing has validated them yet."""

import pytest

from tests.cli.commands import dump, invoke, refusal
from tests.counting import counting_bytes
from tests.objects import anti_affinity, deployment, node, pod, spread, term
from tests.situations import parsed

LONG = {"app": "web", "long": "x" * 50_000}
TIMES = 500
CONSTRAINTS = {
    "in one constraint": [spread({"app": "web"}, matchLabelKeys=["long"] * TIMES)],
    "once in each": [spread({"a": "b"}, f"k{n}", matchLabelKeys=["long"]) for n in range(TIMES)],
}
A_COPY_EACH_TIME = TIMES * len(LONG["long"])


@pytest.mark.parametrize("constraints", CONSTRAINTS.values(), ids=CONSTRAINTS)
def test_parsing_makes_no_copy_for_each_time_that_it_is_named(constraints):
    built = pod("p", LONG, topologySpreadConstraints=constraints)
    with counting_bytes() as counted:
        template = parsed(built).template
    assert counted.peak < A_COPY_EACH_TIME / 10
    assert all(LONG["long"] in each.pods.labels[-1].values for each in template.hard_spread)


@pytest.mark.parametrize("field", ["matchLabelKeys", "mismatchLabelKeys"])
def test_a_term_in_a_file_is_refused_as_the_api_server_would(field, tmp_path):
    web = deployment("web", 1, affinity=anti_affinity(term({"a": "b"}, **{field: ["long"] * 9})))
    (tmp_path / "web.json").write_text(dump(web))
    apply = "simulate", "--apply", tmp_path / "web.json"
    assert invoke(*apply, on=[node("a1")]).exit_code == 0

    web["spec"]["template"]["metadata"]["labels"] |= LONG
    (tmp_path / "web.json").write_text(dump(web))
    assert "label long is longer than 63 characters" in refusal(*apply, on=[node("a1")])
