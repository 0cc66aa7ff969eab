import shutil

import yaml

from tests.chart.rendering import PROJECT, render, tool
from tests.cluster.observe import eventually_passes
from tests.objects import deployment, service, stateful_set


def test_the_patch_hands_over_every_workload_but_the_scheduler(plane, api, tmp_path):
    workloads = [deployment("web"), stateful_set("db")]
    for workload in workloads:
        del workload["spec"]["template"]["spec"]["schedulerName"]
    rendered = [*render("--namespace=default", replicas=1), *workloads, service("web")]
    (tmp_path / "rendered.yaml").write_text(yaml.safe_dump_all(rendered))
    shutil.copytree(PROJECT / "examples" / "kustomize", tmp_path / "spread-scheduler")
    kustomization = {"resources": ["rendered.yaml"], "components": ["spread-scheduler"]}
    (tmp_path / "kustomization.yaml").write_text(yaml.safe_dump(kustomization))

    cache = f"--cache-dir={tmp_path / 'cache'}"
    tool("kubectl", "apply", "--kustomize", tmp_path, cache, kubeconfig=plane.kubeconfig)

    def pods_name_their_schedulers():
        schedulers = {
            pod["metadata"]["labels"].get("app", "ours"): pod["spec"]["schedulerName"]
            for pod in api.list("Pod")
        }
        assert schedulers == {
            "web": "spread-scheduler",
            "db": "spread-scheduler",
            "ours": "default-scheduler",
        }

    eventually_passes(pods_name_their_schedulers)
