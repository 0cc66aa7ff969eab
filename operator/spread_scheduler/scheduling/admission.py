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
# GKE gives the second to every pod that names the first, on Autopilot and with the profile
# optimize-utilization. Both are profiles of kube-scheduler.
DEFAULT_SCHEDULERS = (DEFAULT_SCHEDULER, "gke.io/optimize-utilization-scheduler")
NAMESPACE_LABEL = "spread-scheduler/scheduler-name"
# A pod that did not name this scheduler was written for Kubernetes' reading of its required terms.
DEFAULT_ANNOTATIONS = {ANTI_AFFINITY_TERMS: "any"}


def may_take(scheduler_name: str, labels: Labels, owner_kinds: Iterable[str], written: str) -> bool:
    """`written` is the scheduler in the pod's template. Only that shows that GKE's was not chosen.

    The chart's admission policy, which comes before GKE's webhook, has the same conditions.
    """
    is_renamed = scheduler_name in DEFAULT_SCHEDULERS and written == DEFAULT_SCHEDULER
    return (
        (scheduler_name in ("", DEFAULT_SCHEDULER) or is_renamed)
        and labels.get("app.kubernetes.io/name") != "spread-scheduler"
        and "DaemonSet" not in owner_kinds
    )


def written_scheduler(cluster: Cluster, namespace: str, owner: api.OwnerReference | None) -> str:
    """Empty unless the cache has the owner's template."""
    controller = cluster.workloads.get((owner.kind, namespace, owner.name)) if owner else None
    template = controller.template if controller else None
    return (template.scheduler_name or DEFAULT_SCHEDULER) if template else ""


def why_unsupported(template: Template, classes: DeviceClasses) -> str:
    devices = (reason for _, reason in device_requests(template, classes))
    return unsupported_field(template) or next(devices, "")


def is_given_by_its_namespace(pod: Pod, cluster: Cluster, settings: Settings) -> bool:
    """Whether a new pod like this one would be changed to name this scheduler."""
    label_set, template = pod.label_set, pod.template
    owner_kinds = [label_set.owner.kind] if label_set.owner else []
    # A simulated pod's ReplicaSet may not exist.
    owner = api.OwnerReference(kind="Deployment", name=pod.deployment)
    written = written_scheduler(cluster, pod.namespace, label_set.owner)
    written = written or written_scheduler(cluster, pod.namespace, owner)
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
