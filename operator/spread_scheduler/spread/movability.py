"""Whether a workload's pods may be moved at all, and by which method."""

from typing import Literal, NamedTuple

from spread_scheduler.cache.counts import PodSet
from spread_scheduler.model import api
from spread_scheduler.model.controller import Controller
from spread_scheduler.model.detachment import Detachment
from spread_scheduler.model.node import OLDER_LABELS
from spread_scheduler.model.pod import LabelSet, Pod
from spread_scheduler.model.protection import REBALANCE
from spread_scheduler.model.revision import TEMPLATE_HASH
from spread_scheduler.model.selectors import OWNER, REVISION_OF, equal_to, in_namespace
from spread_scheduler.model.storage import Volume
from spread_scheduler.spread.workloads import Workload

Method = Literal["surge", "evict"]

_SHARED_MODES = {"ReadWriteMany", "ReadOnlyMany"}
_PLACE_LABELS = {*OLDER_LABELS, *OLDER_LABELS.values()}


class Obstacle(NamedTuple):
    """Why no pod of an uneven workload is moved now."""

    # exempt: by its kind or by choice. unsettled: wait. The rest are worth telling its owner.
    cause: Literal["exempt", "unsettled", "protected", "budget", "no room", "preference"]
    message: str  # whole sentences


def controllers_of(workload: Workload) -> tuple[Controller | None, Controller | None]:
    """Its ReplicaSet or StatefulSet and its Deployment, as far as the cache has them."""
    known = workload.cluster.workloads
    own = known.get((workload.kind, workload.namespace, workload.name))
    name = deployment_of(workload)
    return own, known.get(("Deployment", workload.namespace, name))


def deployment_of(workload: Workload) -> str:
    own = workload.cluster.workloads.get((workload.kind, workload.namespace, workload.name))
    if own and own.owner:
        return own.owner.name if own.owner.kind == "Deployment" else ""
    return workload.pod.deployment


def template_of(workload: Workload) -> api.TemplateSpec | None:
    return next((each.template for each in controllers_of(workload) if each), None)


def unsettled(workload: Workload, replicas: int | None) -> str:
    """Sentences on what shows that it is in the middle of something, or nothing. `replicas` is
    how many it should have. Files may lack that, and its controllers."""
    own, deployment = controllers_of(workload)
    if own and own.cannot_create:
        return f"Its controller cannot create pods: {own.cannot_create}"
    if own and own.outdated:
        return "Some of its pods are of an older template; moves wait until they are replaced."
    if replicas not in (None, len(workload.pods)) or any(c and c.busy for c in (own, deployment)):
        return "It is being rolled out or scaled, or lacks pods; moves wait for that."
    if own and own.owner and deployment and own.owner.uid != deployment.uid:
        return "Its Deployment was replaced by another of the same name; moves wait for that."
    if _has_other_pods(workload):
        return "Some pods are stopping, detached or of another revision; moves wait for that."
    if not all(pod.ready for pod in workload.pods):
        return "Not all of its pods are Ready; moves wait for that."
    if workload.cluster.nodes.in_transition[workload.rows].any():
        return "One of its pods is on a node that is cordoned or in trouble; moves wait for that."
    return ""


def _has_other_pods(workload: Workload) -> bool:
    """A pod on a node that is gone or in trouble may never finish stopping."""
    nodes, labels = workload.cluster.nodes, workload.pod.label_set.labels
    key = REVISION_OF if REVISION_OF in labels else OWNER
    family = in_namespace(workload.namespace, equal_to({key: labels[key]}))
    own = {pod.uid for pod in workload.pods}
    pods = workload.cluster.counts.members(PodSet((family,), with_terminating=True))
    rows = [nodes.row_of[pod.node_name] for pod in pods if pod.uid not in own]
    return bool(rows) and bool((nodes.present & ~nodes.in_transition)[rows].any())


def method_for(workload: Workload) -> Method | Obstacle:
    """A Deployment that the cache lacks is taken to have the default strategy."""
    settings = workload.settings
    _, deployment = controllers_of(workload)
    if not workload.has_pods_of_ours:
        return Obstacle("exempt", f"Only the pods of {settings.scheduler_name} are moved.")
    if workload.kind not in ("ReplicaSet", "StatefulSet"):
        return Obstacle("exempt", f"The pods of a {workload.kind} are never moved.")
    if workload.selectors != "all":
        return Obstacle("exempt", f"Its pods have spreadSelectors: {workload.selectors}.")
    method = _method_of_the_newest_movable_pod(workload)
    if method == "never":
        return Obstacle("exempt", "Its rebalancing method is never.")
    if method not in ("surge", "evict"):
        wrong = f"The annotation {REBALANCE} cannot be {method[:64]!r}"
        return Obstacle("protected", f"{wrong}; allowed: surge, evict, never. Using never.")
    if deployment and deployment.paused:
        return Obstacle("unsettled", "Its Deployment is paused; moves wait for that.")
    if method == "evict":
        return "evict"
    if why := _cannot_surge(workload, deployment):
        if tied := _tied_by_volumes(workload.pod, workload, "evict"):
            return Obstacle("protected", f"Its pods {tied}.")
        return Obstacle(
            "protected",
            f"A replacement cannot start first, since {why}. To evict its pods one at a time, "
            f"annotate them with {REBALANCE}: evict.",
        )
    return "surge"


def _own_method(pod: Pod, workload: Workload) -> str:
    return workload.settings.rebalance.method if pod.rebalance is None else pod.rebalance


def _method_of_the_newest_movable_pod(workload: Workload) -> str:
    """One pod that is annotated to stay, or is another scheduler's, holds back no other."""
    ours = [pod for pod in workload.pods if pod.is_for(workload.settings)]
    movable = [pod for pod in ours if _own_method(pod, workload) in ("surge", "evict")]
    return _own_method(max(movable or ours, key=lambda pod: pod.created), workload)


def _cannot_surge(workload: Workload, deployment: Controller | None) -> str:
    cluster, label_set = workload.cluster, workload.pod.label_set
    if not deployment_of(workload) or TEMPLATE_HASH not in label_set.labels:
        return "it is not a Deployment"
    if not workload.pod.deployment:
        return f"the name of its ReplicaSet does not end with its {TEMPLATE_HASH}"
    if deployment and not deployment.can_surge:
        return "its strategy is Recreate or has maxSurge: 0"
    # Detaching must change nothing about what selects the pod.
    detached = detached_labels(label_set)
    for kind, objects in (("Service", cluster.services), ("PodDisruptionBudget", cluster.budgets)):
        if differing := objects.of(label_set).keys() ^ objects.of(detached).keys():
            return f"the {kind} {min(differing)} selects its pods by {TEMPLATE_HASH}"
    for key, selectors in cluster.network_policies.items():
        for selector in selectors:
            before, after = (
                selector.selects(each.namespace, each.labels, cluster.namespaces)
                for each in (label_set, detached)
            )
            if before != after:
                return f"the NetworkPolicy {key} selects its pods by {TEMPLATE_HASH}"
    return ""


def detachment_for(pod: Pod, replica_set: Controller, deployment: Controller) -> Detachment:
    template_hash = pod.label_set.labels[TEMPLATE_HASH]
    return Detachment(replica_set.name, replica_set.uid, template_hash, deployment.uid)


def detached_labels(label_set: LabelSet) -> LabelSet:
    labels = {k: v for k, v in label_set.labels.items() if k not in (TEMPLATE_HASH, OWNER)}
    return LabelSet(label_set.namespace, labels, None)


def obstacle_to(pod: Pod, workload: Workload, method: Method) -> Obstacle | None:
    """What keeps this one pod where it is."""
    if not pod.is_for(workload.settings):
        return Obstacle("exempt", f"Only the pods of {workload.settings.scheduler_name} are moved.")
    if (own := _own_method(pod, workload)) != method:
        return Obstacle("protected", f"Some of its pods have the rebalancing method {own!r:.64}.")
    if why := _protected(pod, workload) or _tied_by_volumes(pod, workload, method):
        return Obstacle("protected", f"Its pods {why}.")
    cluster = workload.cluster
    budgets = list(cluster.budgets.of(pod.label_set))
    if len(budgets) > 1:
        names = " and ".join(budgets[:2])
        return Obstacle("budget", f"The Eviction API refuses a pod under two budgets: {names}.")
    if budgets and cluster.budget_status[budgets[0]].disruptions_allowed < 1:
        return Obstacle("budget", f"The PodDisruptionBudget {budgets[0]} allows no disruption.")
    return None


def obstacle_in_a_drain(workload: Workload) -> str:
    """Why the replacement of its one pod cannot start first, as a clause, or nothing.

    The pod goes anyway, so what only asks that it be left alone, or guards its data, is none.
    """
    pod, cluster = workload.pod, workload.cluster
    if pod.rebalance not in (None, "surge"):
        return f"it is annotated {REBALANCE}: {pod.rebalance[:64]}"
    if why := _cannot_surge(workload, controllers_of(workload)[1]):
        return why
    if tied := _tied_by_volumes(pod, workload, "surge"):
        return f"its pods {tied}"
    budgets = list(cluster.budgets.of(pod.label_set))
    if len(budgets) > 1:
        return f"the Eviction API refuses a pod under two budgets: {' and '.join(budgets[:2])}"
    for key in budgets:
        spec, status = cluster.budget_specs[key], cluster.budget_status[key]
        # An extra pod would get round a budget that means "never".
        if spec.max_unavailable in (0, "0%") or spec.min_available == "100%":
            return f"the PodDisruptionBudget {key} forbids every eviction"
        if status.current_healthy < status.desired_healthy:
            return f"the PodDisruptionBudget {key} would forbid the eviction even then"
    return ""


def _protected(pod: Pod, workload: Workload) -> str:
    """The end of a sentence that begins "Its pods", or nothing."""
    protection = pod.protection
    if protection.annotation:
        return f"are annotated {protection.annotation}"
    local = protection.other_volumes
    if not workload.settings.rebalance.empty_dir:
        local |= protection.empty_dirs
    if local and (template := template_of(workload)):
        # A volume that a webhook has added, such as a mesh's, holds none of the workload's data.
        local &= {volume.name for volume in template.volumes or () if volume}
    if not local:
        return ""
    return (
        f"have local data in the volume {min(local)}; if that may be lost, annotate them with "
        f"{REBALANCE}: surge or evict"
        + (", or set rebalance.emptyDir" if local <= protection.empty_dirs else "")
    )


def is_bound_to_a_place(volume: Volume) -> bool:
    return volume.node_affinity is not None or not _PLACE_LABELS.isdisjoint(volume.labels)


def _tied_by_volumes(pod: Pod, workload: Workload, method: Method) -> str:
    if pod.mounts is None:
        return ""
    if pod.mounts.disks or pod.mounts.attachments:
        return "mount a disk that is bound to its place"
    storage = workload.cluster.storage
    for name in pod.mounts.claims:
        if name in pod.mounts.ephemeral:
            continue
        claim = storage.claims.get(f"{pod.namespace}/{name}")
        volume = storage.volumes.get(claim.volume_name) if claim else None
        if claim is None or volume is None:
            return "mount a volume that may be bound to its place"
        if is_bound_to_a_place(volume):
            return "mount a volume that is bound to its place"
        if method == "surge" and not claim.access_modes & _SHARED_MODES:
            return "mount a volume that a replacement on another node cannot mount beside them"
    return ""
