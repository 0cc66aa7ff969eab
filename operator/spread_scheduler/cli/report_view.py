"""Gathers and draws the report."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from spread_scheduler.cli.bars import Bars, colour_of
from spread_scheduler.cli.gates import Gates
from spread_scheduler.cli.levels import chosen_key, heading_of, levels_json, unknown_keys
from spread_scheduler.cli.options import Options
from spread_scheduler.cli.selection import selected_workloads
from spread_scheduler.cli.source import Source, opened
from spread_scheduler.cli.text import (
    Line,
    Span,
    counted,
    show,
    show_json,
    some,
    table,
    warn,
    wrapped,
)
from spread_scheduler.manifests import workload_api
from spread_scheduler.manifests.snapshot import Name, Snapshot
from spread_scheduler.manifests.targets import parse_selector, short_name
from spread_scheduler.model.kinds import NODES, PODS
from spread_scheduler.model.settings import Settings
from spread_scheduler.reporting.advice import adviser
from spread_scheduler.reporting.health import DownDomain, Health, down_domains, health_of
from spread_scheduler.reporting.rebalancing import Forecast, Forecaster, reattach_command
from spread_scheduler.spread.evenness import LevelSpread
from spread_scheduler.spread.workloads import Workload


@dataclass
class Row:
    """Made before any simulation, after which a Workload would no longer be valid."""

    name: Name  # of the Deployment, where the workload is one of its revisions
    workload: Workload
    spread: LevelSpread  # on the level that the report goes by
    spreads: list[LevelSpread]
    health: Health
    node_loss: float
    remarks: list[str]
    advice: str = ""
    forecast: Forecast | None = None

    @cached_property
    def skew(self) -> int:
        return self.spread.skew

    @property
    def loss(self) -> float:
        return max(self.spread.held.values()) / len(self.workload.pods)


def answer(options: Options, names: tuple[str, ...], max_skew: int | None, key: str | None) -> None:
    selector = parse_selector(options.selector)
    with opened(options) as source:
        source.need([NODES, PODS], source.scope)
        snapshot, nodes = source.snapshot, source.snapshot.cluster.nodes
        settings = source.settings(p for p in snapshot.pods() if source.scope in ("", p.namespace))
        found = selected_workloads(source, names, selector, settings)
        key = key and chosen_key(key, nodes)
        rows = [_row(workload, key, snapshot) for workload in found]
        rows.sort(key=lambda r: (-r.skew, not r.remarks, -r.loss, r.name, r.workload.name))
        source.remarks += unknown_keys(key for workload in found for key in workload.unknown_keys)
        levels = {each.key: each.level for row in rows for each in row.spreads}
        down = list(down_domains(nodes, levels.values()))
        detached = {
            pod.key: reattach_command(pod, pod.detached)
            for pod in snapshot.pods()
            if pod.detached and not pod.terminating and source.scope in ("", pod.namespace)
        }
        _advise([row for row in rows if row.skew > 1], source, settings)
    if options.output:
        show_json(
            {
                "items": map(_item, rows),
                "down": [{"key": d.level.key, "domain": d.name, "nodes": d.nodes} for d in down],
                "detached": [{"pod": pod, "command": line} for pod, line in detached.items()],
                "settings": source.settings_used,
            }
        )
    else:
        if rows:
            show(_lines(rows, down, settings, with_namespace=not source.scope))
        elif max_skew is None:
            where = f" in the namespace {source.scope}" if source.scope else ""
            warn(f"No workload with bound pods{where}.")
        show(_detached_lines(detached))
    if max_skew is not None:
        gates = Gates()
        skews = [
            (row.name, max(row.skew, row.health.skew_of_the_rest))
            for row in rows
            if row.spread.has_two_domains
        ]
        if any(row.skew <= max_skew < row.health.skew_of_the_rest for row in rows):
            warn("--max-skew also judges each workload without its pods on nodes that are down.")
        lacking = "two domains to run in" if rows else "bound pods"
        gates.max_skew(max_skew, skews, f"no workload with {lacking} is selected")
        gates.close()


def _row(workload: Workload, key: str | None, snapshot: Snapshot) -> Row:
    spread = workload.spread(workload.level(key)) if key else workload.main_spread
    spreads = workload.spreads
    if all(each.key != spread.key for each in spreads):
        spreads = [*spreads, spread]
    health, replicas = health_of(workload, spread), len(workload.pods)
    on_one_node = max(Counter(workload.rows).values())
    remarks = []
    if lost := sum(health.down.values()):
        where = "" if spread.level.is_host else f"in {spread.level.noun} "
        remarks.append(
            f"{lost} of its {counted(replicas, 'replica')} ({lost / replicas:.0%}) "
            f"{'is on a node that is' if lost == 1 else 'are on nodes that are'} down: "
            f"{where}{some(list(health.down))}."
        )
    if on_one_node == replicas > 1:
        remarks.append(f"All {replicas} replicas are on one node, {workload.pod.node_name}.")
    elif spread.skew <= 1 and not key:
        remarks += [
            f"Its skew over {each.key} is {each.skew}; --level {each.key} says more."
            for each in workload.uneven
        ]
    name = snapshot.workload_of(workload.pod)
    return Row(name, workload, spread, spreads, health, on_one_node / replicas, remarks)


def _advise(uneven: list[Row], source: Source, settings: Settings) -> None:
    if not uneven:
        return
    # Advice is the better for these, but someone who may not read them still gets it.
    if not source.need([PODS], optional=True):
        source.remarks.append(
            "Warning: you may not list other namespaces' pods, so a full zone may look free."
        )
    kinds = [*workload_api.FOR_PLACING, *workload_api.FOR_MOVING]
    source.need(kinds, source.scope, optional=True)
    source.progress("Trying remedies")
    snapshot = source.snapshot
    pending = Counter(
        snapshot.workload_of(pod)
        for pod in snapshot.cluster.pending.values()
        if not pod.terminating
    )
    with adviser(snapshot, settings, max(len(row.workload.pods) for row in uneven)) as advice:
        forecaster = Forecaster(snapshot, settings)
        for row in uneven:
            row.forecast = forecaster.forecast(row.workload.pods, row.spread.key)
            row.advice = advice.advise(row.workload.pods, row.spread.key, pending[row.name])


def _item(row: Row) -> dict[str, Any]:
    workload = row.workload
    return {
        **row.name._asdict(),
        "owner": f"{workload.kind}/{workload.name}",
        "replicas": len(workload.pods),
        "ready": row.health.ready,
        "nodeLoss": row.node_loss,
        "level": row.spread.key,
        "levels": levels_json(row.spreads),
        "remarks": row.remarks,
        "cure": row.advice,
        "rebalancing": row.forecast
        and dict(zip(("mends", "moves", "whyNot"), row.forecast, strict=True)),
    }


def _detached_lines(commands: dict[str, str]) -> Iterator[Line]:
    for pod, command in commands.items():
        yield []
        yield from wrapped(
            f"{pod} is detached from its ReplicaSet for a move, which a running scheduler finishes "
            "or undoes. If none runs, put it back:",
            "yellow",
            indent="",
        )
        yield ["  ", command]


def _forecast_words(forecast: Forecast, settings: Settings) -> str:
    if forecast.mends:
        off = "" if settings.rebalance.enabled else ", if turned on,"
        return f"Rebalancing{off} would mend it in {counted(forecast.moves, 'move')}."
    if forecast.moves:
        return f"Rebalancing would stop after {counted(forecast.moves, 'move')}. {forecast.why_not}"
    return f"Rebalancing would not mend it. {forecast.why_not}"


def _lines(
    rows: list[Row], down: list[DownDomain], settings: Settings, with_namespace: bool
) -> Iterator[Line]:
    by_level = defaultdict(list)
    for row in rows:
        by_level[row.spread.key].append(row)
    revisions = Counter(row.name for row in rows)
    for alike in by_level.values():
        yield from _table(alike, revisions, settings, with_namespace)
        yield []
    names_by_noun = defaultdict(list)
    for domain in down:
        names_by_noun[domain.level.noun].append(domain.name)
    for noun, names in names_by_noun.items():
        every = "" if noun == "node" else "every node of "
        what = f"Down, unreachable or not ready: {every}{noun} {some(sorted(names), most=5)}."
        yield from wrapped(what, "red", indent="")
    uneven = sum(row.skew > 1 for row in rows)
    nouns = dict.fromkeys([*(alike[0].spread.level.noun for alike in by_level.values()), "node"])
    yield from wrapped(
        f"{uneven:,} of {counted(len(rows), 'workload')} uneven. "
        f"Loss is the share of pods in the fullest {' or '.join(nouns)}.",
        "dim",
        indent="",
    )


def _table(
    rows: list[Row], revisions: Counter[Name], settings: Settings, with_namespace: bool
) -> Iterator[Line]:
    level = rows[0].spread.level
    bars = Bars((row.spread.counts for row in rows), level.noun)
    losses = dict.fromkeys([f"{heading_of(level.noun)} LOSS", "NODE LOSS"])
    cells: list[Line] = [["NAMESPACE", "WORKLOAD", "READY", *bars.headings, "SKEW", *losses]]
    for row in rows:
        workload, counts, colour = row.workload, row.spread.counts, colour_of(row.skew)
        revision = f" ({workload.name.rpartition('-')[2]})" if revisions[row.name] > 1 else ""
        ready, replicas = row.health.ready, len(workload.pods)
        cells.append(
            [
                row.name.namespace,
                Span(short_name(row.name) + revision, "bold"),
                Span(f"{ready}/{replicas}", "red" if ready < replicas else ""),
                *bars.cells(counts, max(counts.values()), colour),
                Span(str(row.skew), colour),
                *[f"{row.loss:.0%}", f"{row.node_loss:.0%}"][: len(losses)],
            ]
        )
    heading, *lines = table([line[0 if with_namespace else 1 :] for line in cells])
    yield heading
    for row, line in zip(rows, lines, strict=True):
        yield line
        for remark in row.remarks:
            yield from wrapped(remark, "red", indent="    ")
        if row.advice:
            yield from wrapped(row.advice, "yellow", indent="    ")
        if row.forecast and row.forecast.mends is not None:
            yield from wrapped(_forecast_words(row.forecast, settings), "dim", indent="    ")
