"""The workloads that names, -n and -l select."""

from collections.abc import Iterator
from typing import NamedTuple

from spread_scheduler.cli.source import Names, Source
from spread_scheduler.cli.text import counted, some
from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.manifests.snapshot import Name, Snapshot
from spread_scheduler.manifests.targets import parse_names, short_name
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import Labels, Selector, matches
from spread_scheduler.model.settings import Settings
from spread_scheduler.reporting.replica_groups import ReplicaGroup, replica_groups, revisions_of
from spread_scheduler.spread.workloads import PINNED_OWNERS, Workload


class Selection(NamedTuple):
    revisions: dict[ReplicaGroup, list[Workload]]  # of each, those that have bound pods
    everyone: list[ReplicaGroup]  # selected or not
    gap: str  # why no gate may pass, if so much of the input is missing

    @property
    def not_running(self) -> list[ReplicaGroup]:
        groups = (group for group, revisions in self.revisions.items() if not revisions)
        return sorted(groups, key=lambda group: group.name)


def select(
    source: Source, names: tuple[str, ...], selector: Selector, settings: Settings
) -> Selection:
    snapshot, cluster = source.snapshot, source.snapshot.cluster
    source.check_nodes(source.scope)
    everyone = replica_groups(snapshot)
    found = {
        group: revisions_of(group.name, group.pods, cluster, settings)
        for group in everyone
        if source.scope in ("", group.name.namespace)
    }
    if names:
        found = _named(source, names, found)
    elif not_started := [
        short_name(name)
        for name in snapshot.owners.not_started()
        if source.scope in ("", name.namespace) and name.kind not in PINNED_OWNERS
    ]:
        source.remarks.append(
            f"Passed over {counted(len(not_started), 'workload')} with no pods in the files "
            f"({some(not_started)}); `simulate` starts such workloads."
        )
    if selector:
        found = {
            group: [each for each in revisions if _has_a_match(each.pods, selector)] or revisions
            for group, revisions in found.items()
            if any(matches(selector, labels) for labels in _labels_of(group, snapshot))
        }
    return Selection(found, everyone, source.gap)


def _has_a_match(pods: list[Pod], selector: Selector) -> bool:
    return any(matches(selector, pod.label_set.labels) for pod in pods)


def _labels_of(group: ReplicaGroup, snapshot: Snapshot) -> Iterator[Labels]:
    """Those of its pods or, while it has none, of its template."""
    yield from (pod.label_set.labels for pod in group.pods)
    if not group.pods:
        template = snapshot.controllers[group.name].spec.template
        yield (template.get("metadata") or {}).get("labels") or {}


def _named(
    source: Source, names: tuple[str, ...], found: dict[ReplicaGroup, list[Workload]]
) -> dict[ReplicaGroup, list[Workload]]:
    """Any of a group's owners stands for all of it, and a ReplicaSet for its own revision."""

    def name_of(revision: Workload) -> Name:
        return Name(revision.namespace, revision.kind, revision.name)

    aliases = [
        name
        for group, revisions in found.items()
        for name in (group.name, *group.wanted_by, *map(name_of, revisions))
    ]
    known, chosen = Names(source, aliases), set()
    for wanted in known.expand(parse_names(names)):
        if wanted.kind == "Pod":
            raise BadInput(f"{wanted.name!r} is not a workload, such as deploy/web or sts/db")
        if (name := known.locate(wanted)) is None:
            raise BadInput(f"{source.not_found(wanted)}, or it has no pods")
        chosen.add(name)
    named = {}
    for group, revisions in found.items():
        if not chosen.isdisjoint([group.name, *group.wanted_by]):
            named[group] = revisions
        elif own := [each for each in revisions if name_of(each) in chosen]:
            named[group] = own
    return named
