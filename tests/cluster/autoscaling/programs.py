"""The real Karpenter and cluster-autoscaler, each built with its kwok provider.

KARPENTER and CLUSTER_AUTOSCALER name the programs, and KARPENTER_CRDS a folder with Karpenter's
CustomResourceDefinitions, KWOKNodeClass among them. No flag confines Karpenter's metrics and health
listeners to loopback, so name a build that has none.

Neither tells when it has nothing more to do. So that is assumed once the cluster has not changed
for longer than the program's longest pause.
"""

import json
import os
import time
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path

import pytest
import yaml

from spread_scheduler.kube.client import ApiError
from spread_scheduler.sandbox.autoscalers import karpenter_api
from spread_scheduler.sandbox.autoscalers.autoscaler import Autoscaler
from spread_scheduler.sandbox.autoscalers.karpenter_api import NODE_POOLS, POOL, put, requirement
from spread_scheduler.sandbox.autoscalers.supply import CAPACITY_TYPE, NOT_READY
from spread_scheduler.sandbox.manifests import ZONE, manifest
from spread_scheduler.sandbox.ports import LOOPBACK
from spread_scheduler.sandbox.process import Process
from spread_scheduler.sandbox.resources import KINDS, Kind
from spread_scheduler.sandbox.waiting import wait_for

LOG_LINES_SHOWN = 60


def path_from(variable):
    if not os.environ.get(variable):
        pytest.fail(f"set {variable}: see {__name__}", pytrace=False)
    return Path(os.environ[variable])


class Program(Autoscaler):
    quiet_seconds: float

    def __init__(self, plane):
        self._plane, self._api = plane, plane.api
        self._running = ExitStack()
        self._process = self._configuration = None
        self._seen, self._seen_since = None, 0

    def step(self, state):
        self._process.require_running()
        if state != self._seen:
            self._seen, self._seen_since = state, time.monotonic()

    def is_done_with(self, state):
        return state == self._seen and time.monotonic() - self._seen_since > self.quiet_seconds

    def close(self):
        self._running.close()
        if self._process:
            # pytest shows this only for a test that failed.
            lines = [each for each in self._process.output().splitlines() if "Starting" not in each]
            print(*lines[-LOG_LINES_SHOWN:], sep="\n")

    def _run(self, command, configuration, started, **env):
        """Restarts it if need be: it reads its `configuration` only once."""
        self._seen = None
        if (command, configuration) == self._configuration:
            return
        self._configuration = command, configuration
        # With SIGKILL. On SIGTERM, cluster-autoscaler's kwok provider deletes its nodes.
        self._running.close()
        log = self._plane.folder / f"{command[0].name}-{time.monotonic_ns()}.log"
        env["KUBECONFIG"] = str(self._plane.kubeconfig)
        self._process = self._running.enter_context(Process(command, log, env))

        def has_started():
            self._process.require_running()
            return started in self._process.output()

        wait_for(f"{command[0].name} to start", has_started)


class Karpenter(Program):
    NOMINATION_SECONDS = 10  # it spares a node for so long after it has expected a pod there
    # It looks for something to remove every 10 s, and checks each finding again 15 s later.
    quiet_seconds = NOMINATION_SECONDS + 10 + 15 + 5

    NODE_CLASSES = Kind("karpenter.kwok.sh/v1alpha1", "kwoknodeclasses", False)
    # The provider makes every offering available. One with this label, which the pool forbids,
    # cannot be bought, while its zone is still a domain and its nodes still have a price.
    SOLD_OUT = "example.com/sold-out"

    def __init__(self, plane, registration_seconds=2):
        super().__init__(plane)
        self._program = path_from("KARPENTER")
        files = sorted(path_from("KARPENTER_CRDS").glob("*.yaml"))
        self._definitions = [yaml.safe_load(file.read_text()) for file in files]
        self._nudged = 0
        karpenter_api.install(self._api, self._definitions)
        node_class = {
            "apiVersion": self.NODE_CLASSES.api_version,
            "kind": "KWOKNodeClass",
            "metadata": {"name": POOL},
            "spec": {"nodeRegistrationDelay": f"{registration_seconds}s"},
        }
        put(self._api, self.NODE_CLASSES, node_class)

    def apply(self, supply):
        self._pool = karpenter_api.node_pool(supply)
        self._pool["spec"]["disruption"] = {"consolidateAfter": "0s"}
        spec = self._pool["spec"]["template"]["spec"]
        spec["requirements"].append({"key": self.SOLD_OUT, "operator": "DoesNotExist"})
        spec["nodeClassRef"] = {"group": "karpenter.kwok.sh", "kind": "KWOKNodeClass", "name": POOL}
        spec["startupTaints"] = [NOT_READY]  # admission would add it, but not in the sandbox
        put(self._api, NODE_POOLS, self._pool)
        instance_types = json.dumps(self._instance_types(supply))
        file = self._plane.folder / "instance-types.json"
        file.write_text(instance_types)
        flags = [
            f"--instance-types-file-path={file}",
            "--disable-leader-election=true",
            "--batch-max-duration=5s",
        ]
        self._run([self._program, *flags], instance_types, started="Starting workers")

    def step(self, state):
        """Edits the pool to no effect. Else an idle cluster is looked at only every 5 minutes."""
        super().step(state)
        has_lapsed = time.monotonic() - self._seen_since > self.NOMINATION_SECONDS
        if has_lapsed and self._nudged < self._seen_since:
            self._nudged = time.monotonic()
            self._pool["spec"]["weight"] = 2 if self._pool["spec"].get("weight") == 1 else 1
            put(self._api, NODE_POOLS, self._pool)

    def close(self):
        super().close()
        karpenter_api.uninstall(self._api, self._definitions)

    def _instance_types(self, supply):
        def described(offering):
            labels = {ZONE: offering.zone, CAPACITY_TYPE: offering.capacity_type}
            if offering in supply.sold_out:
                labels[self.SOLD_OUT] = "true"
            requirements = [requirement(*label) for label in labels.items()]
            return {"Price": offering.price, "Requirements": requirements}

        sizes = [list(same) for _, same in groupby(sorted(supply.offerings), lambda o: o.cpus)]
        return [
            {
                "name": same[0].instance_type,
                "architecture": "amd64",
                "operatingSystems": ["linux"],
                "resources": same[0].capacity,
                "offerings": list(map(described, same)),
            }
            for same in sizes
        ]


class ClusterAutoscaler(Program):
    quiet_seconds = 10

    GROUP = "example.com/node-group"
    FLAGS = (
        "--cloud-provider=kwok",
        f"--address={LOOPBACK}:0",
        "--leader-elect=false",
        "--namespace=default",
        "--kube-client-qps=200",
        "--kube-client-burst=300",
        "--balance-similar-node-groups",
        "--scan-interval=1s",
        "--scale-down-unneeded-time=3s",
        "--scale-down-delay-after-add=3s",
        "--scale-down-delay-after-failure=3s",
        "--unremovable-node-recheck-timeout=1s",
        "--node-delete-delay-after-taint=1s",
        "--initial-node-group-backoff-duration=5s",
        "--max-node-group-backoff-duration=5s",
        "--v=1",
    )

    def __init__(self, plane):
        super().__init__(plane)
        self._program = path_from("CLUSTER_AUTOSCALER")

    def apply(self, supply):
        self._refuse_sold_out(supply)
        config = {
            "apiVersion": "v1alpha1",
            "readNodesFrom": "configmap",
            "configmap": {"name": "kwok-provider-templates"},
            "nodegroups": {"fromNodeLabelKey": self.GROUP},
            "nodes": {"skipTaint": True},
        }
        groups = {
            "apiVersion": "v1",
            "kind": "List",
            "items": list(map(self._node, supply.in_pool)),
        }
        for name, content in {"config": config, "templates": groups}.items():
            data = {name: json.dumps(content)}
            self._put(manifest("ConfigMap", f"kwok-provider-{name}", data=data))
        flags = [*self.FLAGS, f"--kubeconfig={self._plane.kubeconfig}"]
        flags.append(f"--balancing-ignore-label={self.GROUP}")
        if supply.cpu_limit is not None:
            flags.append(f"--cores-total=0:{supply.cpu_limit}")
        self._run(
            [self._program, *flags],
            groups,
            started="Registered cleanup signal handler",
            KWOK_PROVIDER_MODE="local",
            POD_NAMESPACE="default",
        )

    def _node(self, offering):
        node = offering.node(offering.name, {self.GROUP: offering.name})
        node["metadata"]["annotations"] = {self.GROUP: offering.name}  # the provider needs some
        return node

    def _refuse_sold_out(self, supply):
        """The provider creates the Node itself, so an admission policy can make that fail."""
        names = json.dumps(sorted(offering.name for offering in supply.sold_out))
        nodes = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["nodes"]}
        refusal = f"!(object.metadata.?labels[?'{self.GROUP}'].orValue('') in {names})"
        policy = {
            "matchConstraints": {"resourceRules": [nodes | {"operations": ["CREATE"]}]},
            "validations": [{"expression": refusal, "message": "sold out"}],
        }
        binding = {"policyName": "sold-out", "validationActions": ["Deny"]}
        self._put(manifest("ValidatingAdmissionPolicy", "sold-out", spec=policy))
        self._put(manifest("ValidatingAdmissionPolicyBinding", "sold-out", spec=binding))
        wait_for(
            "the policy to take effect",
            lambda: set(filter(self._is_refused, supply.offerings)) == supply.sold_out,
        )

    def _is_refused(self, offering):
        try:
            path = KINDS["Node"].path()
            self._api.request("POST", path, self._node(offering), params={"dryRun": "All"})
        except ApiError as error:
            if "sold out" not in error.message:
                raise
            return True
        return False

    def _put(self, content):
        put(self._api, KINDS[content["kind"]], content)
