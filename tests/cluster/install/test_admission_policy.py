import re
import shutil

import pytest

from tests.chart.rendering import CHART, CommandFailed
from tests.cluster.admission.pods import (
    DEFAULT,
    DEVICE_GATE,
    GPUS,
    LABEL,
    OURS,
    assert_takes_only_the_pods_that_it_should,
    ordinary,
    scheduler_given,
)
from tests.cluster.install.release import Release
from tests.cluster.observe import eventually, eventually_passes
from tests.objects import manifest, namespace

GATES = [
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
    DEVICE_GATE,
]
ON = {"enabled": True}


@pytest.fixture
def beta_chart(tmp_path):
    """The chart makes the policy only as v1, which no server that conda-forge has can serve."""
    chart = shutil.copytree(CHART, tmp_path / "chart")
    for name in ("_admission.tpl", "admission-policy.yaml"):
        file = chart / "templates" / name
        file.write_text(re.sub(r"(registration\.k8s\.io/v1)\b", r"\1beta1", file.read_text()))
    return chart


@pytest.mark.since("1.34")
@pytest.mark.parametrize("plane_options", [{"apiserver_flags": GATES}], ids=[""])
def test_the_policy_hands_over_only_the_pods_that_it_should(plane, api, beta_chart):
    api.create(namespace("shop", {LABEL: OURS}), namespace("jobs", {LABEL: "batch"}))
    Release(plane, chart=beta_chart).install(admissionPolicy=ON)
    eventually(lambda: scheduler_given(api, ordinary()) == OURS)

    api.create(manifest("DeviceClass", "plain", spec={}), GPUS)
    eventually_passes(lambda: assert_takes_only_the_pods_that_it_should(api))

    batch = Release(plane, "batch", namespace="shop", chart=beta_chart)
    batch.install(admissionPolicy=ON, config={"schedulerName": "batch"})
    assert {p["spec"]["schedulerName"] for p in batch.pods()} == {DEFAULT}
    eventually(lambda: scheduler_given(api, ordinary("jobs")) == "batch")

    batch.uninstall()
    eventually(lambda: scheduler_given(api, ordinary("jobs")) == DEFAULT)
    # The API server orders its policies anew with each change.
    assert_takes_only_the_pods_that_it_should(api)


def test_without_the_gate_the_install_says_what_is_missing(plane):
    with pytest.raises(CommandFailed, match="which this cluster does not serve"):
        Release(plane).install(admissionPolicy=ON)
