"""What `kubectl cluster-info dump` really writes."""

from spread_scheduler.sandbox.rollouts import settle
from tests import objects as o
from tests.chart.rendering import tool
from tests.cli.commands import answer, zones


def test_each_form_of_a_cluster_info_dump_is_read(plane, api, kubelet, tmp_path):
    # The nodes have no address, so each log is the server's refusal to fetch it.
    api.create(o.zones({"a": 1, "b": 1}), o.deployment("web", 2, on="a1"))
    settle(api, "web")

    def dump(*flags):
        return tool("kubectl", "cluster-info", "dump", "-A", *flags, kubeconfig=plane.kubeconfig)

    for form in ("json", "yaml"):
        text = dump("-o", form)
        assert text.count("==== START logs") == 2
        dump("-o", form, f"--output-directory={tmp_path / form}")
        for source in ("-", tmp_path / form):
            [web] = answer("report", "-f", source, input=text)["items"]
            assert (web["name"], zones(web)) == ("web", {"a": 2, "b": 0})
