"""Why a workload is uneven, and what would even it out."""

from collections.abc import Iterator

from msgspec.structs import replace

from spread_scheduler.manifests.snapshot import Name, Snapshot
from spread_scheduler.model.node import NO_ZONE, OLDER_LABELS, ZONE_LABEL
from spread_scheduler.model.pod import SPREAD_SELECTORS, Pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.algorithm import Algorithm, Placement
from spread_scheduler.scheduling.filtering import listed
from spread_scheduler.spread.workloads import Workload

_OWN_WISHES = {
    "NodeAffinity": "Its preferred node affinity outranks spreading; drop it to be even.",
    "InterPodAffinity": "Its preferred pod affinity outranks spreading; drop it to be even.",
    "TaintToleration": "PreferNoSchedule taints keep it from the emptier zones; tolerate them.",
}


def advice(workload: Workload, snapshot: Snapshot, settings: Settings) -> str:
    """Empty for a workload that is even."""
    return " ".join(_steps(workload, snapshot, settings)) if workload.skew > 1 else ""


def _steps(workload: Workload, snapshot: Snapshot, settings: Settings) -> Iterator[str]:
    pod = max(workload.pods, key=lambda pod: pod.created)
    name = snapshot.workload_of(pod)
    family = snapshot.pods_of(name)
    born = min(each.created for each in workload.pods)
    others = [each.created for each in family if each.label_set.owner != pod.label_set.owner]
    if name.kind == "Deployment" and others and min(others) > born:
        yield "This revision is being replaced; let the rollout finish."
        return
    yield from _obstacles(workload, pod, Algorithm(snapshot.cluster, settings))
    if unbound := sum(not each.node_name for each in family):
        yield f"{unbound} more {'is' if unbound == 1 else 'are'} Pending; `explain` says why."
    if pod.spread_selectors in ("any", "none"):
        yield f"Remove its annotation {SPREAD_SELECTORS}: {pod.spread_selectors}."
    tied = _tied_by_volumes(pod, snapshot)
    if tied is not False:
        yield (
            ("Its volumes tie" if tied else "If its volumes are zonal, they tie")
            + " each pod to a zone, so a pod moves only if its claim is deleted, with its data."
        )
    if pod.template.scheduler_name != settings.scheduler_name:
        rolls = name.kind in ("Deployment", "StatefulSet")
        yield (
            f"Set schedulerName: {settings.scheduler_name} in its pod template"
            + ("." if rolls else ", and replace its pods.")
        )
    elif not tied:
        yield _restart(name, workload)


def _obstacles(workload: Workload, pod: Pod, algorithm: Algorithm) -> Iterator[str]:
    """What would keep one more replica out of the zones that are short."""
    zones, most = algorithm.cluster.nodes.zones, max(workload.per_zone.values())
    newcomer = replace(pod.on(""), uid="", mounts=None, spread_selectors=None)
    decision = algorithm.decide(newcomer)
    if decision.filtered is None:
        return
    short = [zone for zone, replicas in workload.per_zone.items() if replicas < most - 1]
    has_room = zones.holding(decision.filtered.fits)
    for zone in short:
        domain = zones.names.index(None if zone == NO_ZONE else zone)
        if not has_room[domain]:
            reasons = listed(decision.filtered.reasons(zones.domains == domain))
            remedy = decision.filtered.advice(zones.domains == domain)
            yield f"No node in zone {zone} fits it: {reasons}. {remedy} first."
    if isinstance(decision, Placement):
        chosen = algorithm.cluster.nodes.by_name[decision.node].zone or NO_ZONE
        if chosen not in short:
            yield from (_OWN_WISHES[name] for name in decision.decided_by if name in _OWN_WISHES)


def _tied_by_volumes(pod: Pod, snapshot: Snapshot) -> bool | None:
    """None if that depends on claims or volumes that we have not seen."""
    storage, tied = snapshot.cluster.storage, set[bool | None]()
    for name in set(pod.mounts.claims) - set(pod.mounts.ephemeral) if pod.mounts else ():
        claim = storage.claims.get(f"{pod.namespace}/{name}")
        volume = storage.volumes.get(claim.volume_name) if claim else None
        if volume is None:
            tied.add(None)
        else:
            labelled = ZONE_LABEL in volume.labels or OLDER_LABELS[ZONE_LABEL] in volume.labels
            tied.add(labelled or volume.node_affinity is not None)
    return True if True in tied else None if None in tied else False


def _restart(name: Name, workload: Workload) -> str:
    if name.kind in ("Deployment", "StatefulSet"):
        return f"Run: kubectl rollout restart -n {name.namespace} {name.kind.lower()}/{name.name}"
    fullest = max(workload.per_zone, key=workload.per_zone.__getitem__)
    return f"Delete its pods in zone {fullest} one at a time, and they will be placed evenly."
