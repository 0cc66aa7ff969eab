"""Finds the pods that `explain` was asked about, and draws its answers."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from spread_scheduler.cache.arrays import Rows
from spread_scheduler.cache.lru import LRUCache
from spread_scheduler.cache.nodes import NodeTable
from spread_scheduler.cli.levels import heading_of, levels_json, unknown_keys
from spread_scheduler.cli.options import Options
from spread_scheduler.cli.source import Names, Source, opened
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
from spread_scheduler.manifests.snapshot import Name
from spread_scheduler.manifests.targets import parse_name, parse_names, parse_selector
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import matches
from spread_scheduler.scheduling.admission import admitted
from spread_scheduler.scheduling.algorithm import Algorithm, Placement
from spread_scheduler.scheduling.explanation import Explanation, explain
from spread_scheduler.scheduling.hinting import hinted
from spread_scheduler.scheduling.scoring import EQUAL_WITHIN
from spread_scheduler.simulation.replicas import Replicas
from spread_scheduler.spread.evenness import LevelSpread
from spread_scheduler.spread.group import SpreadGroup
from spread_scheduler.spread.levels import Level

_BEST_SHOWN = 5
_SCORES_SHOWN = 4
_DOMAINS_SHOWN = 9
_ROOM_FOR_NAMES = 40


def answer(options: Options, names: tuple[str, ...]) -> None:
    selector = parse_selector(options.selector)
    with opened(options) as source:
        source.need(workload_api.FOR_PLACING)
        source.check_nodes()
        cluster = source.snapshot.cluster
        if names:
            pods = list({pod.uid: pod for pod in _named(names, source)}.values())
        else:
            pods = [
                pod
                for pod in sorted(cluster.pending.values(), key=lambda pod: pod.key)
                if source.scope in ("", pod.namespace) and not pod.terminating
            ]
        pods = [pod for pod in pods if matches(selector, pod.label_set.labels)]
        algorithm = Algorithm(cluster, source.settings(pods))
        pods = [_as_admitted(pod, algorithm) for pod in pods]
        waiting = [pod for pod in pods if pod.uid in cluster.pending]
        missing = source.missing_leaders(waiting)
        source.remarks += source.missing_storage(pods)
        groups = (SpreadGroup(pod, cluster, algorithm.settings) for pod in pods)
        source.remarks += unknown_keys(key for group in groups for key in group.unknown_keys)
    no_leader = {pod.uid: missing.get(pod.template.scheduler_name, "") for pod in waiting}
    if options.output:
        items = _items(pods, algorithm, no_leader)
        show_json({"items": items, "settings": source.settings_used})
    elif pods:
        show(_lines(pods, algorithm, no_leader))
    else:
        where = f" in the namespace {source.scope}" if source.scope else ""
        where += "" if cluster.placed or cluster.pending else ", and no other pod either"
        what = "pod matches" if names else "unbound pod"
        warn(f"No {what}{where}. Name a pod, or a workload such as deploy/web, to explain it.")


def _as_admitted(pod: Pod, algorithm: Algorithm) -> Pod:
    """A pod that exists keeps the scheduler that it names."""
    cluster = algorithm.cluster
    new = admitted(pod, cluster, algorithm.settings)
    exists = pod.uid in cluster.pending or pod.uid in cluster.placed
    return (
        replace(new, template=pod.template) if exists else hinted(new, cluster, algorithm.settings)
    )


def _named(words: tuple[str, ...], source: Source) -> Iterator[Pod]:
    """A workload stands for its pods or, while it has none, for the first that it would make."""
    snapshot = source.snapshot
    pods_of: defaultdict[Name, list[Pod]] = defaultdict(list)
    for pod in snapshot.pods():
        pods_of[Name(pod.namespace, "Pod", pod.name)] = [pod]
        if (owner := pod.label_set.owner) and not pod.terminating:
            for name in {snapshot.workload_of(pod), Name(pod.namespace, owner.kind, owner.name)}:
                pods_of[name].append(pod)
    known = Names(source, pods_of)
    is_pod = known.locate(Name("", "Pod", words[0]))  # a pod may well be called `job`
    wanted = list(map(parse_name, words)) if is_pod else parse_names(words)
    if any(each.kind != "Pod" and not known.locate(each) for each in wanted):
        source.need(workload_api.FOR_MAKING, source.scope)
    known, replicas = Names(source, [*pods_of, *snapshot.controllers]), Replicas(snapshot)
    for each in known.expand(wanted):
        if (name := known.locate(each) or each) not in pods_of and name not in snapshot.controllers:
            raise source.not_found(each)
        if found := pods_of.get(name) or snapshot.pods_of(name):
            yield from sorted(found, key=lambda pod: (bool(pod.node_name), pod.name))
        else:
            controller = snapshot.controllers[name]
            yield replicas.make(controller, replicas.revision(), controller.spec.ordinals.start)


def _group(pod: Pod, algorithm: Algorithm) -> SpreadGroup:
    """Its group as it is without the pod."""
    group = SpreadGroup(pod, algorithm.cluster, algorithm.settings)
    group.pods = [member for member in group.pods if member.uid != pod.uid]
    return group


def _items(
    pods: list[Pod], algorithm: Algorithm, no_leader: dict[str, str]
) -> Iterator[dict[str, Any]]:
    counted_for = LRUCache(8192)  # replicas on one node, or on none, see the same others
    for pod in pods:
        alike = pod.needs, pod.spread_over, pod.shares, pod.node_name, pod.terminating
        levels = counted_for.get_or_build(alike, partial(_levels, pod, algorithm))
        yield _item(explain(pod, algorithm), levels, no_leader.get(pod.uid))


def _levels(pod: Pod, algorithm: Algorithm) -> list[dict[str, Any]]:
    return levels_json(_group(pod, algorithm).spreads)


def _item(
    explanation: Explanation, levels: list[dict[str, Any]], no_leader: str | None
) -> dict[str, Any]:
    pod = explanation.pod
    return {
        "pod": pod.key,
        "chosen": explanation.chosen,
        "decidedBy": explanation.decided_by,
        "message": explanation.message,
        "waits": explanation.waits or None,
        "addedConstraint": pod.added_constraint or None,
        "boundTo": pod.node_name or None,
        "gated": pod.gated,
        "noLeader": no_leader or None,
        "nominated": explanation.nominated,
        "victims": [victim.key for victim in explanation.victims],
        "notices": [{"reason": reason, "message": note} for reason, note in explanation.warnings],
        "levels": levels,
        "nodes": [
            {"name": node.name, "fits": node.fits, "reasons": node.reasons, "scores": node.scores}
            for node in explanation.nodes
        ],
    }


def _lines(pods: list[Pod], algorithm: Algorithm, no_leader: dict[str, str]) -> Iterator[Line]:
    """Replicas that wait alike share one answer, and several bound pods get a row each."""
    bound = [pod for pod in pods if pod.node_name]
    brief = bound if len(bound) > 1 else []
    alike: dict[object, list[Pod]] = {}
    for pod in pods:
        if not (brief and pod.node_name):
            modes = pod.needs, pod.foreign_cost, pod.shares, pod.added_preference
            state = pod.node_name, pod.nominated_node, pod.gated
            twin = pod.label_set.owner or pod.uid
            alike.setdefault((twin, pod.spread_over, pod.mounts, modes, state), []).append(pod)
    for number, (pod, *twins) in enumerate(alike.values()):
        if number:
            yield []
        yield from _account(explain(pod, algorithm), twins, algorithm, no_leader.get(pod.uid, ""))
    if brief:
        if alike:
            yield []
        rows: list[Line] = [["BOUND POD", "IS ON", "WOULD GO TO", "DECIDED BY"]]
        yield from table(rows + [_brief(pod, algorithm) for pod in brief])


def _brief(pod: Pod, algorithm: Algorithm) -> Line:
    with algorithm.cluster.supposing(gone=[pod]):
        decision = algorithm.decide(pod)
    if isinstance(decision, Placement):
        return [pod.key, pod.node_name, decision.node, ", ".join(decision.decided_by)]
    return [pod.key, pod.node_name, Span("nowhere", "red"), decision.message]


def _account(
    explanation: Explanation, twins: list[Pod], algorithm: Algorithm, no_leader: str
) -> Iterator[Line]:
    pod = explanation.pod
    yield [Span(pod.key, "bold"), *_verdict(explanation)]
    if twins:
        yield from wrapped(f"So would {some([twin.name for twin in twins])}, each alone.", "dim")
    if no_leader:
        yield from wrapped(no_leader, "red")
    if pod.gated:
        yield from wrapped("It is gated: nothing happens until its schedulingGates go.", "yellow")
    if not pod.is_for(algorithm.settings):
        theirs = f"Its scheduler is {pod.template.scheduler_name}, which may choose otherwise."
        yield from wrapped(theirs, "dim")
    if explanation.message:
        yield from wrapped(explanation.message)
    if explanation.waits:
        yield from wrapped(explanation.waits, "yellow")
    if pod.added_constraint:
        ours = f"Its {pod.added_constraint} zone constraint was added for the autoscaler"
        yield from wrapped(f"{ours}, and plays no part here.", "dim")
    if pod.added_preference:
        ours = f"Its preference for {pod.added_preference} was added for the autoscaler"
        yield from wrapped(f"{ours}, and counts here only while its shares agree.", "dim")
    if explanation.victims:
        victims = some([victim.key for victim in explanation.victims], most=10)
        yield from wrapped(f"It would preempt {victims} on {explanation.nominated}.", "yellow")
    for reason, note in explanation.warnings:
        yield from wrapped(f"{reason}: {note}", "yellow")
    group = _group(pod, algorithm)
    for spread in group.spreads if group.pods else ():
        if spread.level in group.strict_levels:
            yield from wrapped(_siblings(spread))
    yield from _fitting(explanation, algorithm, group.main_spread.level)
    yield from _refused(explanation)


def _siblings(spread: LevelSpread) -> str:
    level = spread.level
    counts = [f"{n} {'on' if level.is_host else 'in'} {name}" for name, n in spread.counts.items()]
    if level.shares:
        counts = [f"{n} (wanted {w})" for n, w in zip(counts, spread.targets.values(), strict=True)]
    over = "" if level.is_zone or level.is_host else f" by {level.key}"
    return f"Its siblings{over}: {some(counts, most=_DOMAINS_SHOWN)}."


def _verdict(explanation: Explanation) -> Line:
    node, chosen = explanation.pod.node_name, explanation.chosen
    start = f" is on {node}, and now" if node else ""
    if chosen is None:
        outcome = "fits only by preempting" if explanation.victims else "fits on no node"
        return [f"{start} ", Span(outcome, "yellow" if explanation.victims else "red")]
    if explanation.decided_by:
        why = f"decided by {', '.join(explanation.decided_by)}"
    elif explanation.fits.sum() > 1:
        why = "the first by name among equals"
    else:
        why = "the only node that fits"
    return [f"{start} would go to ", Span(chosen, "green"), f", {why}"]


def _fitting(explanation: Explanation, algorithm: Algorithm, level: Level) -> Iterator[Line]:
    nodes, scores = explanation.table, explanation.scores
    fitting = explanation.rows[explanation.fits[explanation.rows]]
    if len(fitting) < 2 or explanation.chosen is None:
        return
    chosen = nodes.row_of[explanation.chosen]
    totals = [
        sum((scores[p.name][fitting] * p.weight for p in tier), np.zeros(len(fitting))).round(9)
        for tier in algorithm.tiers(explanation.pod)
    ]
    ranked = fitting[np.lexsort((*(-total for total in reversed(totals)), fitting != chosen))]
    # The best of each domain shows why that domain lost, where the next best overall would not.
    is_outdone = np.ones(len(ranked), bool)
    is_outdone[np.unique(level.domains[ranked], return_index=True)[1]] = False
    shown = ranked[np.sort(is_outdone.argsort(kind="stable")[:_BEST_SHOWN])]
    varying = [name for name, each in scores.items() if np.ptp(each[shown]) > EQUAL_WITHIN]
    decisive = [name for name in scores if name in explanation.decided_by]
    kept = list(dict.fromkeys(decisive + varying))[: max(_SCORES_SHOWN, len(decisive))]
    columns = [name for name in scores if name in kept]
    rows: list[Line] = [["FITS", "" if level.is_host else heading_of(level.noun), *columns]]
    for row in shown.tolist():
        name = Span(nodes.name(row), "green" if row == chosen else "")
        domain = "" if level.is_host else level.name(level.domains.item(row))
        rows.append([name, domain, *(f"{scores[column][row]:.4g}" for column in columns)])
    yield []
    yield from table(rows, indent="  ")
    if len(ranked) > len(shown):
        yield ["  ", Span(f"and {counted(len(ranked) - len(shown), 'other node')}", "dim")]


def _refused(explanation: Explanation) -> Iterator[Line]:
    every = explanation.rows
    by_reason = {why: every[among[every]] for why, among in explanation.refused.items()}
    commonest = sorted(by_reason.items(), key=lambda pair: (-len(pair[1]), pair[0]))
    if lines := [
        [f"{len(rows):,}", why, _few(rows, explanation.table)]
        for why, rows in commonest
        if len(rows)
    ]:
        yield []
        yield from table([["REFUSED", "REASON", "NODES"], *lines], indent="  ")


def _few(rows: Rows, nodes: NodeTable) -> str:
    """Three of a cloud's node names would be wider than a terminal."""
    names = [nodes.name(row) for row in rows[:3]]
    names = names[:1] if len("".join(names)) > _ROOM_FOR_NAMES else names
    rest = len(rows) - len(names)
    return ", ".join(names) + (f" and {rest:,} more" if rest else "")
