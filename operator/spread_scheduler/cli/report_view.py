"""Answers `report`, and draws its tables."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from spread_scheduler.cli.bars import Bars
from spread_scheduler.cli.gates import Gates
from spread_scheduler.cli.judging import Judging, read_wishes
from spread_scheduler.cli.levels import heading_of, shares_words, unknown_keys
from spread_scheduler.cli.options import Options
from spread_scheduler.cli.report_rows import Row, advise, forecast_words, row_json, rows_of
from spread_scheduler.cli.selection import Selection, select
from spread_scheduler.cli.source import opened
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
from spread_scheduler.cli.verdict_words import hottest_words, shown_name
from spread_scheduler.manifests.snapshot import Name
from spread_scheduler.manifests.targets import parse_selector, short_name
from spread_scheduler.model.kinds import NODES, PODS
from spread_scheduler.model.settings import Settings
from spread_scheduler.reporting.health import DownDomain, down_domains
from spread_scheduler.reporting.rebalancing import reattach_commands
from spread_scheduler.reporting.replica_groups import ReplicaGroup


def answer(options: Options, names: tuple[str, ...], max_skew: int | None, key: str | None) -> None:
    selector = parse_selector(options.selector)
    with opened(options) as source:
        source.need([NODES, PODS], source.scope)
        read_wishes(source)
        snapshot, nodes = source.snapshot, source.snapshot.cluster.nodes
        settings = source.settings(p for p in snapshot.pods() if source.scope in ("", p.namespace))
        selection = select(source, names, selector, settings)
        judging = Judging(source, selection, settings, key)
        rows = rows_of(selection, judging.judgements, judging.key)
        not_running = selection.not_running
        source.remarks += unknown_keys(key for row in rows for key in row.workload.unknown_keys)
        levels = {each.key: each.level for row in rows for each in row.spreads}
        down = list(down_domains(nodes, levels.values()))
        detached = reattach_commands(snapshot, source.scope)
        webhooks = source.unreachable_webhooks(settings)
        advise(rows, source, settings)
    if options.output:
        show_json(
            {
                "items": map(row_json, rows),
                "notRunning": [{**g.name._asdict(), "wanted": g.wanted} for g in not_running],
                "down": [{"key": d.level.key, "domain": d.name, "nodes": d.nodes} for d in down],
                "detached": [{"pod": pod, "command": line} for pod, line in detached.items()],
                "unreachableWebhooks": [{"scheduler": n, "cause": c} for n, c in webhooks.items()],
                "settings": source.settings_used,
            }
        )
    else:
        show(_not_running_lines(not_running))
        if rows:
            show(_lines(rows, down, settings, with_namespace=not source.scope))
        elif max_skew is None:
            where = f" in the namespace {source.scope}" if source.scope else ""
            warn(f"No workload with bound pods{where}.")
        show(_detached_lines(detached))
        show(_webhook_lines(webhooks))
    if max_skew is not None:
        gate_skew(rows, selection, max_skew, key)


def gate_skew(rows: list[Row], selection: Selection, limit: int, key: str | None) -> None:
    """Unless a level is chosen, shares are judged as well."""
    gates = Gates(selection.gap)

    def worst(row: Row) -> int:
        spreads = [row.spread] if key else [row.spread, *row.shares]
        return max(row.health.skew_of_the_rest, *(each.skew for each in spreads))

    skews = [(row.name, worst(row)) for row in rows if row.spread.has_two_domains]
    if any(row.spread.skew <= limit < row.health.skew_of_the_rest for row in rows):
        warn("--max-skew also judges each workload without its pods on nodes that are down.")
    unjudged = [row.name for row in rows if not row.spread.has_two_domains]
    unjudged += [group.name for group in selection.not_running]
    if skews and unjudged:
        named = some([f"{name.namespace}/{name.name}" for name in unjudged])
        warn(
            f"--max-skew did not judge {named}, with no bound pods or only one domain to run in; "
            "`survive --fail-on down` does."
        )
    lacking = "two domains to run in" if rows else "bound pods"
    gates.max_skew(limit, skews, f"no workload with {lacking} is selected")
    gates.close()


def _not_running_lines(groups: list[ReplicaGroup]) -> Iterator[Line]:
    for group in groups:
        name, wanted = group.name, counted(group.wanted, "replica")
        words = f"{name.namespace}/{short_name(name)} is not running: it has 0 of {wanted}."
        yield from wrapped(words, "red", indent="")
    if groups:
        yield []


def _webhook_lines(causes: dict[str, str]) -> Iterator[Line]:
    for name, cause in causes.items():
        yield []
        yield from wrapped(
            f"The API server does not call the webhook of {name}, so the new pods of labelled "
            f"namespaces go to the default scheduler. {cause}",
            "red",
            indent="",
        )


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
    uneven = sum(not row.spread.is_even for row in rows)
    fragile = len({row.name for row in rows if row.is_fragile})
    nouns = dict.fromkeys([*(alike[0].spread.level.noun for alike in by_level.values()), "node"])
    yield from wrapped(
        f"{uneven:,} of {counted(len(rows), 'workload')} uneven"
        f"{f', and {fragile:,} within one loss of an outage' * bool(fragile)}. "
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
        workload, counts = row.workload, row.spread.counts
        colour = "green" if row.spread.is_even and not row.is_fragile else "red"
        revision = f" ({workload.name.rpartition('-')[2]})" if revisions[row.name] > 1 else ""
        ready = row.health.ready
        cells.append(
            [
                row.name.namespace,
                Span(shown_name(row.name) + revision, "bold"),
                Span(f"{ready}/{row.wanted}", "red" if ready < row.wanted else ""),
                *bars.cells(counts, max(counts.values()), colour),
                Span(str(row.spread.skew) if row.spread.has_two_domains else "-", colour),
                *[f"{row.loss:.0%}", f"{row.node_loss:.0%}"][: len(losses)],
            ]
        )
    heading, *lines = table([line[0 if with_namespace else 1 :] for line in cells])
    yield heading
    for row, line in zip(rows, lines, strict=True):
        yield line
        for spread in row.shares:
            yield from wrapped(shares_words(spread), "dim" if spread.is_even else "red", "    ")
        for remark in row.remarks:
            yield from wrapped(remark, "red", indent="    ")
        if row.advice:
            yield from wrapped(row.advice, "yellow", indent="    ")
        if forecast := forecast_words(row.forecast, settings):
            yield from wrapped(forecast, "dim", indent="    ")
        if hottest := row.judgement.now.hottest:
            yield from wrapped(hottest_words(hottest), "dim", indent="    ")
