"""A Helm release on a control plane."""

import yaml

from tests.chart.rendering import CHART, helm_with_values, only, tool
from tests.cluster.observe import eventually


class Release:
    def __init__(self, plane, name="spread-scheduler", namespace="scheduling", chart=CHART):
        self.plane, self.name, self.namespace, self.chart = plane, name, namespace, chart

    def install(self, **values):
        self.notes = self._apply("install", "--create-namespace", values=values)
        return self

    def upgrade(self, **values):
        self._apply("upgrade", values=values)

    def uninstall(self):
        self._helm("uninstall")

    def rollback(self):
        self._helm("rollback")

    def objects(self):
        return [obj for obj in yaml.safe_load_all(self._helm("get", "manifest")) if obj]

    def pods(self):
        """Waits until there are as many as the Deployment asks for."""
        replicas = only("Deployment", self.objects())["spec"]["replicas"]

        def all_pods():
            labels = f"app.kubernetes.io/instance={self.name}"
            pods = self.plane.api.list("Pod", self.namespace, labels=labels)
            assert len(pods) == replicas
            return pods

        return eventually(all_pods)

    def _apply(self, *verb, values):
        arguments = *verb, f"--namespace={self.namespace}", self.name
        return helm_with_values(
            *arguments, values=values, chart=self.chart, kubeconfig=self.plane.kubeconfig
        )

    def _helm(self, *verb):
        arguments = *verb, f"--namespace={self.namespace}", self.name
        return tool("helm", *arguments, kubeconfig=self.plane.kubeconfig)
