"""What `report` and `survive` share: which domains may fail, and each workload's needs."""

import shlex
from collections import Counter
from collections.abc import Iterator

from spread_scheduler.cli.levels import chosen_key, unknown_keys
from spread_scheduler.cli.selection import Selection
from spread_scheduler.cli.source import Source
from spread_scheduler.cli.text import counted, some
from spread_scheduler.manifests import workload_api
from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.manifests.targets import short_name
from spread_scheduler.model.node import ZONE_LABEL
from spread_scheduler.model.settings import Settings
from spread_scheduler.reporting.failure_domains import FailureDomains
from spread_scheduler.reporting.health import pods_on_down_nodes
from spread_scheduler.reporting.survival import simulate_outages
from spread_scheduler.reporting.verdicts import Judgement, judge
from spread_scheduler.spread.levels import Level, joined_keys, levels_of
from spread_scheduler.spread.ties import grouped_by
from spread_scheduler.spread.workloads import Workload

_LEVELS_NAMED = 5
_CONTROLLERS = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet")


class Judging:
    """Made before any simulation, which changes the snapshot."""

    def __init__(
        self, source: Source, selection: Selection, settings: Settings, key: str | None
    ) -> None:
        self._source, self._selection, self._settings = source, selection, settings
        snapshot, nodes = source.snapshot, source.snapshot.cluster.nodes
        self.key = key = key and chosen_key(key, nodes)
        found = [each for revisions in selection.revisions.values() for each in revisions]
        listed = settings.autoscaling.zones
        levels = levels_of((key,) if key else joined_keys(settings, (), nodes), nodes, listed)
        level = next((each for each in levels if each.width > 1), levels[-1])
        self._remarks = unknown_keys(each.key for each in levels if not each.width)
        if not key:
            level = _with_own_levels(level, found, self._remarks)
        self._remarks += _outside_every_domain(level, found)
        [zones] = levels_of((ZONE_LABEL,), nodes, listed)
        in_one_zone = zones.width == 1 and not zones.divides and not level.is_zone
        self._zones, self.domains = zones, FailureDomains(level, nodes)
        groups = list(selection.revisions)
        self.judgements = judge(groups, selection.everyone, snapshot, settings, self.domains)
        source.remarks += (
            f"Warning: {each.group.name.namespace}/{short_name(each.group.name)}: {complaint}"
            for each in self.judgements
            for complaint in _complaints(each)
        )
        bound = (pod.node_name for group in groups for pod in group.pods if pod.node_name)
        if any(node not in nodes.by_name for node in bound):
            source.remarks.append("A replica on a node that is not known counts as not Ready.")
        if in_one_zone:
            source.remarks.append(
                "Warning: every node is in one zone, whose loss would take every workload down."
            )

    def _left_out(self) -> list[str]:
        """The running pods without an owner or a group, in the namespaces that are judged."""
        namespaces = {each.group.name.namespace for each in self.judgements}
        grouped = {pod.uid for group in self._selection.everyone for pod in group.pods}
        bare = (p for p in self._source.snapshot.pods() if p.ready and not p.label_set.owner)
        return sorted(p.key for p in bare if p.namespace in namespaces and p.uid not in grouped)

    def by_zone_as_well(self) -> list[Judgement]:
        """By counting alone, where the default is another level though nodes have a zone."""
        if self.key or self.domains.level.is_zone or not self._zones.width:
            return []
        snapshot, selection = self._source.snapshot, self._selection
        zones = FailureDomains(self._zones, snapshot.cluster.nodes)
        return judge(list(selection.revisions), selection.everyone, snapshot, self._settings, zones)

    def with_outages(self) -> list[Judgement]:
        """The worst first. Uses the snapshot up."""
        source, snapshot = self._source, self._source.snapshot
        if not (self.judgements and self.domains.nodes):
            raise BadInput(
                "no workload is selected" if self.domains.nodes else "there are no nodes"
            )
        source.remarks += [each for each in self._remarks if each not in source.remarks]
        if down := [domain for domain in self.domains.nodes if domain not in self.domains.up]:
            source.remarks.append(f"Warning: down already: {self.domains.level.noun} {some(down)}.")
        if stranded := [pod.key for pod in pods_on_down_nodes(snapshot.cluster)]:
            source.remarks.append(
                f"Warning: already on nodes that are down: {some(stranded)}. "
                "They are taken to be evicted, and count in every outage."
            )
        if guessed := [
            short_name(owner)
            for each in self.judgements
            for owner in each.group.wanted_by
            if owner.kind in _CONTROLLERS and owner not in snapshot.controllers
        ]:
            source.remarks.append(
                f"No spec was read for {some(guessed)}, so the pods that exist stand for the "
                "replicas that are wanted."
            )
        if bare := self._left_out():
            source.remarks.append(f"Not judged, since they have no owner: the pods {some(bare)}.")
        judgements = simulate_outages(
            self.judgements, snapshot, self._settings, self.domains, source.progress
        )
        source.remarks += source.missing_storage(
            pod for each in judgements for pod in each.worst.stranded.no_room
        )
        return sorted(
            judgements,
            key=lambda j: (
                j.worst.verdict,
                j.now.verdict,
                j.worst.left / j.group.wanted,
                j.group.name,
            ),
        )


def read_wishes(source: Source) -> None:
    """The replicas that are wanted, and what is asked of them, as far as they may be read."""
    kinds = (*_CONTROLLERS, "Service", "PodDisruptionBudget")
    source.need([workload_api.READABLE[kind] for kind in kinds], source.scope, optional=True)


def _complaints(judgement: Judgement) -> list[str]:
    """About the annotations that its verdict rests on."""
    complaints = [judgement.quorum.complaint] if judgement.quorum else []
    for pod in judgement.group.pods:
        if pod.group_by is not None:
            grouped_by(pod, complaints)
    return list(filter(None, dict.fromkeys(complaints)))


def _with_own_levels(usual: Level, found: list[Workload], remarks: list[str]) -> Level:
    """Where the settings have only the host, the level that most of the workloads put first."""
    firsts = (next((each for each in w.levels if each.width > 1), usual) for w in found)
    own = Counter(level.key for level in firsts if not level.is_host)
    level = usual
    if own and usual.is_host:
        [level] = found[0].levels_of((own.most_common(1)[0][0],))
    remarks += (
        f"{counted(count, 'workload')} spread over {key} first; "
        f"--level {shlex.quote(key)} fails its domains."
        for key, count in own.most_common(_LEVELS_NAMED)
        if key != level.key
    )
    shared = Counter(each.key for w in found for each in w.levels if each.shares)
    remarks += (
        f"{counted(count, 'workload')} with shares of {key}; "
        f"--level {shlex.quote(key)} fails all nodes of each value."
        for key, count in shared.most_common(_LEVELS_NAMED)
        if key != level.key and key not in own
    )
    return level


def _outside_every_domain(level: Level, found: list[Workload]) -> Iterator[str]:
    unlabelled = level.unlabelled
    if pods := [
        pod.key
        for workload in found
        for pod, row in zip(workload.pods, workload.rows, strict=True)
        if unlabelled.item(row)
    ]:
        yield (
            f"Warning: on nodes without the label {level.key}, which are taken to fail together: "
            f"{some(pods)}. --level host fails them one at a time."
        )
