"""Which new pods a labelled namespace gives to this scheduler, for the webhook and simulations."""

from collections.abc import Iterable

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.device_classes import DeviceClasses
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import Labels
from spread_scheduler.model.settings import Settings
from spread_scheduler.model.template import Template
from spread_scheduler.predicates.unsupported import device_requests, unsupported_field

DEFAULT_SCHEDULER = "default-scheduler"
NAMESPACE_LABEL = "spread-scheduler/scheduler-name"


def may_take(scheduler_name: str, labels: Labels, owner_kinds: Iterable[str]) -> bool:
    """The same conditions as in the chart's admission policy."""
    return (
        scheduler_name in ("", DEFAULT_SCHEDULER)
        and labels.get("app.kubernetes.io/name") != "spread-scheduler"
        and "DaemonSet" not in owner_kinds
    )


def why_unsupported(template: Template, classes: DeviceClasses) -> str:
    devices = (reason for _, reason in device_requests(template, classes))
    return unsupported_field(template) or next(devices, "")


def is_given_by_its_namespace(pod: Pod, cluster: Cluster, settings: Settings) -> bool:
    """Whether a new pod like this one would be changed to name this scheduler."""
    label_set, template = pod.label_set, pod.template
    owner_kinds = [label_set.owner.kind] if label_set.owner else []
    return (
        cluster.namespaces.get(pod.namespace, {}).get(NAMESPACE_LABEL) == settings.scheduler_name
        and may_take(template.scheduler_name, label_set.labels, owner_kinds)
        and not why_unsupported(template, cluster.device_classes)
    )
