"""Reads the changes that `simulate` was given, and draws before and after."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from spread_scheduler.cli import files
from spread_scheduler.cli.bars import Bars
from spread_scheduler.cli.gates import Gates
from spread_scheduler.cli.levels import (
    chosen_key,
    levels_json,
    shares_words,
    unknown_keys,
    with_shares,
)
from spread_scheduler.cli.options import Options
from spread_scheduler.cli.source import Names, Source, opened
from spread_scheduler.cli.text import Line, Span, counted, show, show_json, some, table, wrapped
from spread_scheduler.manifests import workload_api
from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.manifests.snapshot import Name, Snapshot
from spread_scheduler.manifests.targets import parse_name, parse_selector, short_name
from spread_scheduler.model import api
from spread_scheduler.model.node import canonical
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import Selector, matches
from spread_scheduler.reporting.health import pods_on_down_nodes
from spread_scheduler.simulation.changes import Changes, Outcome, simulate
from spread_scheduler.simulation.spreads import BeforeAndAfter, Spreads
from spread_scheduler.spread.evenness import LevelSpread
from spread_scheduler.spread.levels import Level

Given = tuple[str, ...]

_SCALABLE = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController", "Job")
_SIMULATED = (api.Pod, api.Node, workload_api.Controller)
_RESTARTABLE = ("Deployment", "StatefulSet", "DaemonSet")


class Flags(NamedTuple):
    apply: Given
    scale: Given
    restart: Given
    cordon: Given
    drain: Given
    lose_zone: Given
    fail_zone: Given
    rebalance: bool
    max_skew: int | None
    max_pending: int | None
    level: str | None


def answer(options: Options, flags: Flags) -> None:
    selector = parse_selector(options.selector)
    if "-" in files.split(flags.apply) and "-" in files.split(options.filename):
        raise BadInput("standard input can serve -f or --apply, not both")
    with opened(options) as source:
        changes, snapshot = _changes(flags, source), source.snapshot
        settings = source.settings(snapshot.pods())
        _check_namespace(options.namespace, flags, source)
        source.progress("Simulating")
        key = _key(flags.level, changes, snapshot)
        stranded = pods_on_down_nodes(snapshot.cluster)
        outcome = simulate(snapshot, settings, changes, key)
        listed = {each.pod.uid for each in outcome.removed} | {p.uid for p, _ in outcome.pending}
        if staying := [pod.key for pod in stranded if pod.uid not in listed]:
            outcome.notes.append(
                f"Already on nodes that are down, and taken to stay there: {some(staying)}. "
                "--fail-zone or --drain replaces such pods."
            )
        outcome = _selected(outcome, selector, snapshot)
        outcome.notes += source.missing_storage(pod for pod, _ in outcome.pending)
        ends = {name: both.after for name, both in outcome.workloads.items() if both.after}
        source.remarks += unknown_keys(key for end in ends.values() for key in end.unknown_keys)
    if flags.cordon and not settings.rebalance.drains:
        outcome.notes.append("rebalance.drains is off. Until it is on, a drain is as with --drain.")
    if together := [f"{n.namespace}/{n.name}" for n, end in ends.items() if end.only_node]:
        outcome.notes.append(f"All replicas would be on one node: {some(together)}.")
    if options.output:
        show_json(_document(outcome, key) | {"settings": source.settings_used})
    else:
        show(_lines(outcome, key))
    selects_pods = any(matches(selector, pod.label_set.labels) for pod in snapshot.pods())
    _judge(flags, outcome, key, selects_pods, source.gap)


def _changes(flags: Flags, source: Source) -> Changes:
    other_kinds = source.passed_over.kinds.copy()
    manifests = list(source.manifests(flags.apply))
    source.need(workload_api.FOR_PLACING)
    applied = [each.obj for each in manifests]
    source.check_nodes(more=[obj.metadata.name for obj in applied if isinstance(obj, api.Node)])
    skipped = source.passed_over.kinds - other_kinds
    if skipped and not any(isinstance(obj, _SIMULATED) for obj in applied):
        source.gap = f"--apply has no pod, node or built-in workload, only {some(sorted(skipped))}"
        source.remarks.append(f"Warning: {source.gap}. What those would start is not simulated.")
    if flags.apply or flags.scale or flags.restart:
        source.need(workload_api.FOR_MAKING)
    if flags.rebalance or flags.cordon:
        source.need(workload_api.FOR_MOVING)
    known = Names(source, [*source.snapshot.controllers, *(Name.of(m.obj) for m in manifests)])

    def find(flag: str, text: str, allowed: Given) -> Name:
        wanted = parse_name(text)
        if wanted.kind not in allowed:
            kinds = ", ".join(allowed)
            raise BadInput(f"{flag} cannot be {text!r}; allowed: KIND/NAME of a {kinds}")
        if name := known.locate(wanted):
            return name
        raise BadInput(f"{flag}: {source.not_found(wanted)}")

    def scaling(text: str) -> tuple[Name, int]:
        name, _, replicas = text.partition("=")
        if not (replicas.isdecimal() and len(replicas) < 10):
            raise BadInput(f"--scale cannot be {text!r}; allowed: KIND/NAME=N")
        return find("--scale", name, _SCALABLE), int(replicas)

    return Changes(
        apply=manifests,
        scale=list(map(scaling, flags.scale)),
        restart=[find("--restart", name, _RESTARTABLE) for name in flags.restart],
        cordon=[node.removeprefix("node/") for node in flags.cordon],
        drain=[node.removeprefix("node/") for node in flags.drain],
        lose_zone=list(flags.lose_zone),
        fail_zone=list(flags.fail_zone),
        rebalance=flags.rebalance,
    )


def _check_namespace(namespace: str | None, flags: Flags, source: Source) -> None:
    """A misspelt one must not pass a gate in silence. A chart may well go to a new one."""
    if namespace and namespace not in source.snapshot.cluster.namespaces:
        if not flags.apply and (flags.max_skew is not None or flags.max_pending is not None):
            raise BadInput(f"a gate has nothing to judge: there is no namespace {namespace!r}")
        source.remarks.append(f"Warning: the cluster has no namespace {namespace!r} yet.")


def _key(given: str | None, changes: Changes, snapshot: Snapshot) -> str:
    """A node that is applied may be the first to have the label."""
    applied = (each.obj for each in changes.apply if isinstance(each.obj, api.Node))
    if not given or any(given in node.metadata.labels for node in applied):
        return canonical(given or "")
    return chosen_key(given, snapshot.cluster.nodes)


def _level(both: BeforeAndAfter, key: str) -> Level | None:
    """The one that the table and the gate go by."""
    moment = both.after or both.before
    spread = moment.levels[key] if moment and key else both.main_level
    return spread.level if spread else None


def _on(level: Level | None, moment: Spreads | None) -> LevelSpread | None:
    return moment.levels.get(level.key) if moment and level else None


def _shares(moment: Spreads | None) -> list[LevelSpread]:
    return with_shares(moment.levels.values()) if moment else []


def _judge(flags: Flags, outcome: Outcome, key: str, selects_pods: bool, gap: str) -> None:
    gates = Gates(gap)
    if flags.max_pending is not None:
        if len(outcome.pending) > flags.max_pending:
            gates.fail(f"{counted(len(outcome.pending), 'pod')} left Pending, above --max-pending.")
        elif not (selects_pods or outcome.removed):
            gates.cannot_judge("--max-pending", "no pod is selected")
    if flags.max_skew is not None:
        skews = []
        for name, both in (outcome.workloads | outcome.unchanged).items():
            before, after = (_on(_level(both, key), moment) for moment in both)
            if after and any(each.has_two_domains for each in (before, after) if each):
                judged = [after] if key else [after, *_shares(both.after)]
                skews.append((name, max(each.skew for each in judged)))
        lacking = "no workload that is changed or named has bound pods and two domains to run in"
        gates.max_skew(flags.max_skew, skews, lacking)
    gates.close()


def _selected(outcome: Outcome, selector: Selector, snapshot: Snapshot) -> Outcome:
    def wanted(pod: Pod) -> bool:
        return matches(selector, pod.label_set.labels)

    placed = list(filter(wanted, outcome.placed))
    removed = [removal for removal in outcome.removed if wanted(removal.pod)]
    pending = [(pod, why) for pod, why in outcome.pending if wanted(pod)]
    pods = placed + [removal.pod for removal in removed] + [pod for pod, _ in pending]
    names = set(map(snapshot.workload_of, [*pods, *filter(wanted, snapshot.pods())]))
    unchanged = {name: counts for name, counts in outcome.unchanged.items() if name in names}
    workloads = {name: both for name, both in outcome.workloads.items() if name in names}
    alike = defaultdict(list)
    for name, why in outcome.left_uneven.items():
        if name in names:
            alike[why].append(f"{name.namespace}/{name.name}")
    notes = [f"Rebalancing leaves {some(keys)} uneven. {why}" for why, keys in alike.items()]
    notes, surges = outcome.notes + notes, [each for each in outcome.surges if wanted(each.pod)]
    return Outcome(workloads, placed, removed, pending, notes, unchanged, {}, surges)


def _document(outcome: Outcome, key: str) -> dict[str, Any]:
    def state(moment: Spreads | None) -> dict[str, Any]:
        return {"levels": levels_json(moment.levels.values()) if moment else []}

    return {
        "workloads": (
            {
                **name._asdict(),
                "level": level.key if (level := _level(both, key)) else None,
                "before": state(both.before),
                "after": state(both.after),
            }
            for name, both in outcome.workloads.items()
        ),
        "placed": [{"pod": pod.key, "node": pod.node_name} for pod in outcome.placed],
        "removed": [
            {"pod": pod.key, "node": pod.node_name or None, "reason": reason}
            for pod, reason, _ in outcome.removed
        ],
        "pending": [{"pod": pod.key, "message": why} for pod, why in outcome.pending],
        "surges": [
            {"pod": pod.key, "target": target or None, "obstacle": obstacle or None}
            for pod, target, obstacle in outcome.surges
        ],
        "notes": outcome.notes,
    }


def _lines(outcome: Outcome, key: str) -> Iterator[Line]:
    removed = outcome.removed
    bare = [(f"on {pod.node_name}", pod) for pod in outcome.placed if not pod.label_set.owner]
    preempted = [(f"by {by}", pod) for pod, _, by in removed if by]
    moved = [(f"from {pod.node_name}", pod) for pod, why, _ in removed if why == "Rebalanced"]
    lost = [
        ("No controller would replace it.", pod)
        for pod, reason, _ in removed
        if not pod.label_set.owner and reason != "Updated"
    ]
    pending = [(why, pod) for pod, why in outcome.pending]
    surged = [
        (f"on {target or 'a node that an autoscaler has yet to add'}", pod)
        for pod, target, obstacle in outcome.surges
        if not obstacle
    ]
    evicted = [(f"No surge, since {why}.", pod) for pod, _, why in outcome.surges if why]
    sections = [
        *_tables(outcome, key),
        list(_shares_lines(outcome)),
        list(_grouped(Span("Placed", "green"), bare, inline=True)),
        list(_grouped(Span("Moved", "green"), moved, inline=True)),
        list(_grouped(Span("Replaced first", "green"), surged, inline=True)),
        list(_grouped(Span("Evicted first", "yellow"), evicted)),
        list(_grouped(Span("Preempted", "yellow"), preempted, inline=True)),
        list(_grouped(Span("Lost", "red"), lost)),
        list(_grouped(Span("Pending", "red"), pending)),
        [line for note in outcome.notes for line in wrapped(note, "yellow", indent="")],
    ]
    for section in filter(None, sections):
        yield from section
        yield []
    yield [
        f"{counted(len(outcome.placed), 'pod')} placed, {len(removed):,} removed, ",
        Span(f"{len(pending):,} left Pending", "red" if pending else "green"),
        ".",
    ]


def _tables(outcome: Outcome, key: str) -> Iterator[list[Line]]:
    """One for each level that a workload goes by."""
    by_noun = defaultdict(list)
    for name, both in outcome.workloads.items():
        if level := _level(both, key):
            by_noun[level.noun].append((name, [_on(level, moment) for moment in both]))
    for noun, alike in by_noun.items():
        bars = Bars((spread.counts for _, pair in alike for spread in pair if spread), noun)
        rows: list[Line] = [["NAMESPACE", "WORKLOAD", "", *bars.headings, "PODS", "SKEW"]]
        for name, pair in alike:
            most = max((n for spread in pair if spread for n in spread.counts.values()), default=0)
            title: Line = [name.namespace, Span(short_name(name), "bold")]
            for when, spread in zip(("before", "after"), pair, strict=True):
                counts, skew = (spread.counts, spread.skew) if spread else ({}, 0)
                colour = "dim" if when == "before" else _colour(spread)
                figures: Line = [str(sum(counts.values())), Span(str(skew), colour)]
                rows.append([*title, when, *bars.cells(counts, most, colour), *figures])
                title = ["", ""]
        yield table(rows)


def _colour(spread: LevelSpread | None) -> str:
    return "red" if spread and not spread.is_even else "green"


def _shares_lines(outcome: Outcome) -> Iterator[Line]:
    for name, both in outcome.workloads.items():
        for spread in _shares(both.after):
            words = f"{name.namespace}/{short_name(name)}, after: {shares_words(spread)}"
            yield from wrapped(words, _colour(spread), indent="")


def _grouped(title: Span, pods: Iterable[tuple[str, Pod]], inline: bool = False) -> Iterator[Line]:
    by_cause = defaultdict(list)
    for cause, pod in pods:
        by_cause[cause].append(pod.key)
    for cause, keys in by_cause.items():
        yield [title, f": {some(keys)}", f" {cause}" if inline else ""]
        if not inline:
            yield from wrapped(cause)
