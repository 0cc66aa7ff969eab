"""Which new pods a labelled namespace gives to this scheduler, for the webhook and simulations."""

from collections.abc import Iterable
from functools import lru_cache

from msgspec.structs import replace

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.device_classes import DeviceClasses
from spread_scheduler.model import api
from spread_scheduler.model.pod import ANTI_AFFINITY_TERMS, Pod
from spread_scheduler.model.selectors import Labels
from spread_scheduler.model.settings import Settings
from spread_scheduler.model.template import Template
from spread_scheduler.predicates.unsupported import device_requests, unsupported_field

DEFAULT_SCHEDULER = "default-scheduler"
# GKE gives its own to every pod that names the default, on Autopilot and with the profile
# optimize-utilization. Both are profiles of kube-scheduler.
GKE_SCHEDULER = "gke.io/optimize-utilization-scheduler"
DEFAULT_SCHEDULERS = (DEFAULT_SCHEDULER, GKE_SCHEDULER)
NAMESPACE_LABEL = "spread-scheduler/scheduler-name"
# A pod that did not name this scheduler was written for Kubernetes' reading of its required terms.
DEFAULT_ANNOTATIONS = {ANTI_AFFINITY_TERMS: "any"}


def may_take(
    scheduler_name: str,
    labels: Labels,
    owner_kinds: Iterable[str],
    written: api.TemplateSpec | None,
) -> bool:
    """`written` is the pod's template. Only that can show that GKE's scheduler was not chosen.

    The chart's admission policy, which comes before GKE's webhook, has the same conditions.
    """
    if written and scheduler_name == GKE_SCHEDULER:
        scheduler_name = written.scheduler_name or ""
    return (
        scheduler_name in ("", DEFAULT_SCHEDULER)
        and not (written and written.node_name)
        and labels.get("app.kubernetes.io/name") != "spread-scheduler"
        and "DaemonSet" not in owner_kinds
    )


def template_of(
    cluster: Cluster, namespace: str, owner: api.OwnerReference | None
) -> api.TemplateSpec | None:
    """None unless the cache has it."""
    controller = cluster.workloads.get((owner.kind, namespace, owner.name)) if owner else None
    return controller.template if controller else None


def why_unsupported(template: Template, classes: DeviceClasses) -> str:
    devices = (reason for _, reason in device_requests(template, classes))
    return unsupported_field(template) or next(devices, "")


def is_given_by_its_namespace(pod: Pod, cluster: Cluster, settings: Settings) -> bool:
    """Whether a new pod like this one would be changed to name this scheduler."""
    label_set, template = pod.label_set, pod.template
    owner_kinds = [label_set.owner.kind] if label_set.owner else []
    # A simulated pod's ReplicaSet may not exist.
    owner = api.OwnerReference(kind="Deployment", name=pod.deployment)
    written = template_of(cluster, pod.namespace, label_set.owner)
    written = written or template_of(cluster, pod.namespace, owner)
    return (
        cluster.namespaces.get(pod.namespace, {}).get(NAMESPACE_LABEL) == settings.scheduler_name
        and may_take(template.scheduler_name, label_set.labels, owner_kinds, written)
        and not why_unsupported(template, cluster.device_classes)
    )


def admitted(pod: Pod, cluster: Cluster, settings: Settings) -> Pod:
    """A new pod as the webhook or the admission policy would leave it."""
    if not is_given_by_its_namespace(pod, cluster, settings):
        return pod
    terms = pod.anti_affinity_terms
    return replace(
        pod,
        template=_naming(settings.scheduler_name, pod.template),
        anti_affinity_terms=DEFAULT_ANNOTATIONS[ANTI_AFFINITY_TERMS] if terms is None else terms,
    )


@lru_cache(maxsize=8192)  # so that replicas still share one template
def _naming(scheduler_name: str, template: Template) -> Template:
    return replace(template, scheduler_name=scheduler_name)
