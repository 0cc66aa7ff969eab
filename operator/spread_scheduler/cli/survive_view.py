"""Gathers and draws the worst cases of `survive`."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from spread_scheduler.cli.levels import chosen_key, unknown_keys
from spread_scheduler.cli.options import Options
from spread_scheduler.cli.selection import selected_workloads
from spread_scheduler.cli.source import opened
from spread_scheduler.cli.text import Line, Span, counted, show, show_json, some, table, wrapped
from spread_scheduler.manifests import workload_api
from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.manifests.snapshot import Name
from spread_scheduler.manifests.targets import parse_selector, short_name
from spread_scheduler.reporting.health import pods_on_down_nodes
from spread_scheduler.reporting.survival import Survival, Worst, survive
from spread_scheduler.spread.levels import Level, joined_keys, levels_of
from spread_scheduler.spread.workloads import Workload

_LEVELS_NAMED = 5

Rows = list[tuple[Name, Survival]]


def answer(options: Options, names: tuple[str, ...], key: str | None) -> None:
    selector = parse_selector(options.selector)
    with opened(options) as source:
        source.need(workload_api.FOR_PLACING)
        snapshot, nodes = source.snapshot, source.snapshot.cluster.nodes
        settings = source.settings(snapshot.pods())
        found = selected_workloads(source, names, selector, settings)
        if not found:
            raise BadInput("no workload with bound pods is selected")
        keys = (chosen_key(key, nodes),) if key else joined_keys(settings, (), nodes)
        levels = levels_of(keys, nodes)
        level = next((each for each in levels if each.width > 1), levels[-1])
        source.remarks += unknown_keys(each.key for each in levels if not each.width)
        if not key:
            level = _with_own_levels(level, found, source.remarks)
        source.remarks += _outside_every_domain(level, found)
        if stranded := [pod.key for pod in pods_on_down_nodes(snapshot.cluster)]:
            source.remarks.append(
                f"Warning: already on nodes that are down: {some(stranded)}. "
                "They are taken to be evicted, and count in every outage."
            )
        chosen = dict.fromkeys(snapshot.workload_of(workload.pod) for workload in found)
        rows = list(survive(snapshot, settings, level, chosen, source.progress).items())
    rows.sort(key=lambda row: (not row[1].is_at_risk, -row[1].share_lost, row[0]))
    if options.output:
        items = (_item(name, survival, level) for name, survival in rows)
        show_json({"items": items, "settings": source.settings_used})
    else:
        show(_lines(rows, level, with_namespace=not source.scope))


def _with_own_levels(usual: Level, found: list[Workload], remarks: list[str]) -> Level:
    """Where the settings have only the host, the level that most of the workloads put first."""
    firsts = (next((each for each in w.levels if each.width > 1), usual) for w in found)
    own = Counter(level.key for level in firsts if not level.is_host)
    level = usual
    if own and usual.is_host:
        [level] = levels_of((own.most_common(1)[0][0],), found[0].cluster.nodes)
    remarks += (
        f"{counted(count, 'workload')} spread over {key} first; --level {key} fails its domains."
        for key, count in own.most_common(_LEVELS_NAMED)
        if key != level.key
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
            f"Warning: on nodes without the label {level.key}, and so in no outage: {some(pods)}. "
            "--level host fails those nodes."
        )


def _item(name: Name, survival: Survival, level: Level) -> dict[str, Any]:
    def worst(case: Worst) -> dict[str, Any]:
        return {"pods": case.pods, "domain": case.domain or None}

    return {
        **name._asdict(),
        "level": level.key,
        "replicas": survival.replicas,
        "ready": survival.ready,
        "atRisk": survival.is_at_risk,
        "lost": worst(survival.lost) | {"share": survival.share_lost},
        "noRoom": worst(survival.no_room) | {"message": survival.why_no_room},
        "notReplaced": worst(survival.not_replaced),
        "brokenBudgets": [{"name": key, **worst(case)} for key, case in survival.budgets.items()],
    }


def _cell(case: Worst, style: str, figure: str = "") -> Span:
    return Span(f"{figure or case.pods} ({case.domain})", style) if case.pods else Span("0", "dim")


def _lines(rows: Rows, level: Level, with_namespace: bool) -> Iterator[Line]:
    cells: list[Line] = [
        ["NAMESPACE", "WORKLOAD", "READY", "LOST AT ONCE", "NO ROOM", "NOT REPLACED"]
    ]
    cells += [
        [
            name.namespace,
            Span(short_name(name), "bold"),
            f"{each.ready}/{each.replicas}",
            _cell(each.lost, "red" if each.share_lost == 1 else "", f"{each.share_lost:.0%}"),
            _cell(each.no_room, "red"),
            _cell(each.not_replaced, "yellow"),
        ]
        for name, each in rows
    ]
    heading, *lines = table([line[0 if with_namespace else 1 :] for line in cells])
    yield heading
    for (_, each), line in zip(rows, lines, strict=True):
        yield line
        for key, case in each.budgets.items():
            short = f"{counted(case.pods, 'pod')} short without {level.noun} {case.domain}"
            yield from wrapped(f"The PodDisruptionBudget {key} would be {short}.", "red", "    ")
        if each.why_no_room:
            yield from wrapped(each.why_no_room.partition(" preemption: ")[0], "yellow", "    ")
    yield []
    at_risk = sum(each.is_at_risk for _, each in rows)
    yield from wrapped(
        f"{at_risk:,} of {counted(len(rows), 'workload')} at risk if one {level.noun} fails. "
        f"Each figure is the worst case, with the {level.noun} that causes it.",
        "dim",
        indent="",
    )
