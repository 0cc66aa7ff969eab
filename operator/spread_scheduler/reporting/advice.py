"""Why a workload is uneven, and what the simulator shows to even it out."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from msgspec.structs import replace

from spread_scheduler.manifests.snapshot import Name, Snapshot
from spread_scheduler.manifests.targets import short_name
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.reporting.remedies import Remedies, Remedy
from spread_scheduler.reporting.replica_groups import revisions_of
from spread_scheduler.scheduling.algorithm import Algorithm
from spread_scheduler.scheduling.filtering import listed
from spread_scheduler.scheduling.supply import advice_on_autoscalers
from spread_scheduler.simulation.changes import finish_deletions
from spread_scheduler.spread.movability import is_bound_to_a_place
from spread_scheduler.spread.workloads import Workload

MAX_DECISIONS = 10_000  # for one report, besides five for each pod of its largest workload
MAX_PENDING = 50
_DOMAINS_NAMED = 3


class Adviser:
    def __init__(self, snapshot: Snapshot, settings: Settings, decisions: int) -> None:
        self._snapshot, self._settings = snapshot, settings
        self._remedies = Remedies(snapshot, settings, decisions)

    def advise(self, name: Name, pods: list[Pod], key: str, pending: int) -> tuple[str, str]:
        """Sentences, and the command among them, for a workload that is uneven over a level. Ask
        about the worst first."""
        [workload] = revisions_of(name, pods, self._snapshot.cluster, self._settings)
        parts = list(self._sentences(workload, key, pending))
        words = " ".join(part.words if isinstance(part, Remedy) else part for part in parts)
        return words, next((part.command for part in parts if isinstance(part, Remedy)), "")

    def _sentences(self, workload: Workload, key: str, pending: int) -> Iterator[str | Remedy]:
        snapshot, pod = self._snapshot, workload.pod
        name = snapshot.workload_of(pod)
        family = [each for each in snapshot.pods_of(name) if not each.detached]
        others = [each.created for each in family if each.label_set.owner != pod.label_set.owner]
        if name.kind == "Deployment" and others:
            replaced = min(others) > min(each.created for each in workload.pods)
            doing = "This revision is being replaced" if replaced else "A rollout is under way"
            yield f"{doing}; let the rollout finish."
            return
        untried = (
            "Not all remedies were tried, to keep the report quick; "
            f"`report {shlex.join(['-n', name.namespace, short_name(name)])}` tries more."
        )
        if self._remedies.exhausted:
            yield untried
            return
        if name.kind == "Job":
            yield "A Job's pods lose their work if they are deleted, so no remedy is offered."
            return
        obstacles = list(self._obstacles(workload, key))
        remedy = self._remedies.find(workload, key)
        if remedy is None or remedy.changes_nodes:
            yield from obstacles
        if pending:
            yield f"{pending} more {'is' if pending == 1 else 'are'} Pending; `explain` says why."
        if remedy:
            yield remedy
        elif (tied := _tied_by_volumes(pod, snapshot)) is not False:
            yield (
                "Its volumes tie each pod to its place, so a pod moves only if its claim is "
                "deleted, with its data."
                if tied
                else "If its volumes are zonal, they tie each pod to a zone. They were not in "
                "the input, so no remedy could be checked."
            )
        elif self._remedies.exhausted:
            yield untried
        else:
            yield "No restart, deletion of pods or added node evens it out in a simulation."

    def _obstacles(self, workload: Workload, key: str) -> Iterator[str]:
        """What keeps one more replica out of the domains that are short."""
        level = workload.level(key)
        newcomer = replace(workload.pod.on(""), uid="", mounts=None)
        filtered = Algorithm(workload.cluster, self._settings).decide(newcomer).filtered
        if filtered is None:
            return
        has_room = level.holding(filtered.fits)
        blocked = [d for d in workload.spread(level).short_domains() if not has_room[d]]
        for domain in blocked[:_DOMAINS_NAMED]:
            reasons = listed(filtered.reasons(level.domains == domain))
            where = f"{level.noun} {level.name(domain)}"
            if not reasons:
                yield f"There is no node in {where}."
            elif level.is_host:
                yield f"It does not fit on {where}: {reasons}."
            else:
                yield f"No node in {where} fits it: {reasons}."
        if len(blocked) > _DOMAINS_NAMED:
            yield f"The same holds for {len(blocked) - _DOMAINS_NAMED:,} more."
        if advice := advice_on_autoscalers(
            workload, level, np.isin(np.arange(level.size), blocked)
        ):
            yield advice


@contextmanager
def adviser(snapshot: Snapshot, settings: Settings, largest: int) -> Iterator[Adviser]:
    """`largest` is the most pods that a workload has. The snapshot ends as it began."""
    with snapshot.trial():
        finish_deletions(snapshot)
        # Each would be tried again at every step of every simulation.
        waiting = sorted(snapshot.cluster.pending.values(), key=lambda pod: -pod.priority)
        for pod in waiting[MAX_PENDING:]:
            snapshot.drop_pod(pod)
        yield Adviser(snapshot, settings, MAX_DECISIONS + 5 * largest)


def _tied_by_volumes(pod: Pod, snapshot: Snapshot) -> bool | None:
    """None if that depends on claims or volumes that we have not seen."""
    storage, tied = snapshot.cluster.storage, set[bool | None]()
    for name in set(pod.mounts.claims) - set(pod.mounts.ephemeral) if pod.mounts else ():
        claim = storage.claims.get(f"{pod.namespace}/{name}")
        volume = storage.volumes.get(claim.volume_name) if claim else None
        tied.add(None if volume is None else is_bound_to_a_place(volume))
    return True if True in tied else None if None in tied else False
