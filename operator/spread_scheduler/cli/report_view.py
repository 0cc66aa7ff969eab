"""Gathers and draws the report."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from spread_scheduler.cli.bars import Bars, colour_of
from spread_scheduler.cli.gates import Gates
from spread_scheduler.cli.options import Options
from spread_scheduler.cli.source import Names, Source, opened
from spread_scheduler.cli.text import Line, Span, counted, show, show_json, table, warn, wrapped
from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.manifests.snapshot import Name
from spread_scheduler.manifests.targets import parse_names, parse_selector, short_name
from spread_scheduler.model.kinds import KIND_NAMED, NODES, PODS
from spread_scheduler.model.selectors import matches
from spread_scheduler.reporting.advice import advice
from spread_scheduler.spread.workloads import Workload, workloads

_VOLUMES = KIND_NAMED["PersistentVolume"], KIND_NAMED["PersistentVolumeClaim"]


class Row(NamedTuple):
    name: Name  # of the Deployment, where the workload is one of its revisions
    workload: Workload
    advice: str

    @property
    def zone_loss(self) -> float:
        return max(self.workload.per_zone.values()) / len(self.workload.pods)

    @property
    def node_loss(self) -> float:
        pods = self.workload.pods
        return max(Counter(pod.node_name for pod in pods).values()) / len(pods)


def answer(options: Options, names: tuple[str, ...], max_skew: int | None) -> None:
    selector = parse_selector(options.selector)
    with opened(options) as source:
        source.need([NODES, PODS], source.scope)
        snapshot = source.snapshot
        found = [
            workload
            for workload in _workloads(source, names)
            if any(matches(selector, pod.label_set.labels) for pod in workload.pods)
        ]
        # A cure is the better for these, but someone who may not read them still gets one.
        uneven = [workload for workload in found if workload.skew > 1]
        sees_all = not uneven or source.need([PODS], optional=True)
        if any(pod.mounts for workload in uneven for pod in workload.pods):
            source.need(_VOLUMES, source.scope, optional=True)
        settings = source.settings(pod for workload in uneven for pod in workload.pods)
        source.progress("Looking for cures")
        rows = [
            Row(snapshot.workload_of(w.pods[0]), w, advice(w, snapshot, settings)) for w in found
        ]
    rows.sort(key=lambda row: (-row.workload.skew, -row.zone_loss, row.name, row.workload.name))
    if options.output:
        show_json({"items": map(_item, rows), "settings": source.settings_used})
    elif rows:
        show(_lines(rows, with_namespace=not source.scope))
    else:
        where = f" in the namespace {source.scope}" if source.scope else ""
        warn(f"No workload with bound pods{where}.")
    if not sees_all:
        warn("Warning: you may not list other namespaces' pods, so a full zone may look free.")
    if max_skew is not None:
        gates = Gates()
        skews = [(row.name, row.workload.skew) for row in rows]
        gates.max_skew(max_skew, skews, "no workload with bound pods is selected")
        gates.close()


def _workloads(source: Source, names: tuple[str, ...]) -> list[Workload]:
    snapshot, cluster = source.snapshot, source.snapshot.cluster
    pods = [pod for pod in cluster.placed.values() if source.scope in ("", pod.namespace)]
    if pods and not cluster.nodes:
        raise BadInput("there are pods but no nodes; dump both: kubectl get nodes,pods -A -o json")
    if strays := sum(pod.node_name not in cluster.nodes.by_name for pod in pods):
        warn(f"Warning: left out {counted(strays, 'pod')} on nodes that are not known.")
    found = [
        (w, {snapshot.workload_of(w.pods[0]), Name(w.namespace, w.kind, w.name)})
        for w in workloads(cluster, pods)
    ]
    chosen = set()
    known = Names(source, (name for _, known_as in found for name in known_as))
    for wanted in known.expand(parse_names(names)):
        if wanted.kind == "Pod":
            raise BadInput(f"{wanted.name!r} is not a workload, such as deploy/web or sts/db")
        name = known.locate(wanted)
        if name is None:
            raise BadInput(f"{source.not_found(wanted)}, or it has no bound pods")
        chosen.add(name)
    return [workload for workload, known_as in found if not names or known_as & chosen]


def _item(row: Row) -> dict[str, Any]:
    workload = row.workload
    return {
        **row.name._asdict(),
        "owner": f"{workload.kind}/{workload.name}",
        "replicas": len(workload.pods),
        "zones": workload.per_zone,
        "skew": workload.skew,
        "zoneLoss": row.zone_loss,
        "nodeLoss": row.node_loss,
        "cure": row.advice,
    }


def _lines(rows: list[Row], with_namespace: bool) -> Iterator[Line]:
    bars = Bars(row.workload.per_zone for row in rows)
    revisions = Counter(row.name for row in rows)
    cells: list[Line] = [
        ["NAMESPACE", "WORKLOAD", *bars.headings, "SKEW", "ZONE LOSS", "NODE LOSS"]
    ]
    for row in rows:
        workload, colour = row.workload, colour_of(row.workload.skew)
        revision = f" ({workload.name.rpartition('-')[2]})" if revisions[row.name] > 1 else ""
        cells.append(
            [
                row.name.namespace,
                Span(short_name(row.name) + revision, "bold"),
                *bars.cells(workload.per_zone, max(workload.per_zone.values()), colour),
                Span(str(workload.skew), colour),
                f"{row.zone_loss:.0%}",
                f"{row.node_loss:.0%}",
            ]
        )
    heading, *lines = table([line[0 if with_namespace else 1 :] for line in cells])
    yield heading
    for row, line in zip(rows, lines, strict=True):
        yield line
        if row.advice:
            yield from wrapped(row.advice, "yellow", indent="    ")
    yield []
    uneven = sum(row.workload.skew > 1 for row in rows)
    yield from wrapped(
        f"{uneven:,} of {counted(len(rows), 'workload')} uneven. "
        "Loss is the share of pods in the fullest zone or node.",
        "dim",
        indent="",
    )
