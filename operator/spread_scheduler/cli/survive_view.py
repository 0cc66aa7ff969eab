"""Gathers and draws the verdicts of `survive`."""

import shlex
from collections import Counter
from collections.abc import Iterator

from spread_scheduler.cli import verdict_words
from spread_scheduler.cli.bars import domain_headings
from spread_scheduler.cli.gates import Gates
from spread_scheduler.cli.judging import Judging, read_wishes
from spread_scheduler.cli.levels import heading_of
from spread_scheduler.cli.options import Options
from spread_scheduler.cli.selection import select
from spread_scheduler.cli.source import opened
from spread_scheduler.cli.survive_json import domains_json, item_json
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
from spread_scheduler.manifests.targets import parse_selector
from spread_scheduler.model.pod import QUORUM
from spread_scheduler.reporting.failure_domains import NO_DOMAIN, FailureDomains
from spread_scheduler.reporting.verdicts import MAX_DOMAINS_LISTED, Judgement, Outcome, Verdict

_COLOURS = ("red", "red", "yellow", "yellow", "green")  # by verdict


def answer(options: Options, names: tuple[str, ...], key: str | None, fail_on: str | None) -> None:
    selector = parse_selector(options.selector)
    with opened(options) as source:
        source.need(workload_api.FOR_PLACING)
        read_wishes(source)
        snapshot = source.snapshot
        settings = source.settings(snapshot.pods())
        selection = select(source, names, selector, settings)
        judging = Judging(source, selection, settings, key)
        by_zone = judging.by_zone_as_well() if fail_on else []
        judgements, domains = judging.with_outages(), judging.domains
    if options.output:
        show_json(
            {
                "items": map(item_json, judgements),
                "domains": domains_json(judgements, domains),
                "settings": source.settings_used,
            }
        )
    else:
        show(_lines(judgements, domains, with_namespace=not source.scope))
    if fail_on:
        _gate(judgements, by_zone, Verdict[fail_on.upper()], source.gap)


def _gate(judgements: list[Judgement], by_zone: list[Judgement], limit: Verdict, gap: str) -> None:
    gates, flag = Gates(gap), f"--fail-on {limit.name.lower()}"
    if limit >= Verdict.BUDGET and not any(n.budget for each in judgements for n in each.needs):
        warn("No PodDisruptionBudget that was read covers a selected workload.")
    if failed := _failed(judgements, limit):
        gates.fail(f"{flag}: {failed}.")
    elif failed := _failed(by_zone, limit):
        level = shlex.quote(judgements[0].domains.level.key)
        gates.fail(
            f"{flag}: without a zone, {failed}. --level zone shows it, and --level {level} "
            "accepts it."
        )
    elif limit < Verdict.ROOM and not any(each.needs for each in judgements):
        gates.cannot_judge("--fail-on", "only Jobs are selected, which can lack nothing but room")
    elif limit >= Verdict.QUORUM and (doubtful := list(filter(_may_lose_a_quorum, judgements))):
        gates.cannot_pass(
            f"{flag} cannot judge {some(list(map(_key, doubtful)))}: one loss takes the majority, "
            f'and no quorum is known. Set {QUORUM} to majority, or to "1" if one pod is enough'
        )
    elif limit == Verdict.QUORUM and not any(each.quorum for each in judgements):
        gates.cannot_judge(flag, f"no selected workload has {QUORUM}; --fail-on down needs none")
    gates.close()


def _failed(judgements: list[Judgement], limit: Verdict) -> str:
    names = [f"{_key(j)} ({j.worst.verdict.words})" for j in judgements if j.worst.verdict <= limit]
    return f"{counted(len(names), 'workload')} failed: {some(names)}" if names else ""


def _key(judgement: Judgement) -> str:
    return f"{judgement.group.name.namespace}/{judgement.group.name.name}"


def _may_lose_a_quorum(judgement: Judgement) -> bool:
    outcomes = judgement.now, *judgement.outcomes
    return any(verdict_words.lacks_an_unknown_majority(judgement, each) for each in outcomes)


def _lines(
    judgements: list[Judgement], domains: FailureDomains, with_namespace: bool
) -> Iterator[Line]:
    noun, has_columns = domains.level.noun, len(domains.nodes) <= MAX_DOMAINS_LISTED
    headings = ["VERDICT", f"WORST {heading_of(noun)}"]
    if has_columns:
        headings = [f"WITHOUT {name}" for name in domain_headings(list(domains.nodes))]
    cells: list[Line] = [["NAMESPACE", "WORKLOAD", "READY", "QUORUM", *headings]]
    for each in judgements:
        group, quorum = each.group, each.quorum
        verdicts = [_cell(each.worst), each.worst.domain or "-"]
        cells.append(
            [
                group.name.namespace,
                Span(verdict_words.shown_name(group.name), "bold"),
                Span(
                    f"{len(group.ready)}/{group.wanted}", "red" * (len(group.ready) < group.wanted)
                ),
                str(quorum.needed) if quorum else Span("unknown", "dim"),
                *(map(_cell, each.outcomes) if has_columns else verdicts),
            ]
        )
    heading, *lines = table([line[0 if with_namespace else 1 :] for line in cells])
    yield heading
    for each, line in zip(judgements, lines, strict=True):
        yield line
        yield from _details(each)
    yield []
    counts = Counter(each.worst.verdict for each in judgements)
    at_risk = len(judgements) - counts.pop(Verdict.SURVIVES, 0)
    kinds = ", ".join(f"{counts[verdict]:,} {verdict.words}" for verdict in sorted(counts))
    yield from wrapped(
        f"{at_risk:,} of {counted(len(judgements), 'workload')} at risk if one {noun} fails"
        f"{f': {kinds}' * bool(kinds)}. In brackets are the Ready replicas that are left.",
        "dim",
        indent="",
    )


def _cell(outcome: Outcome) -> Span:
    left = f" ({outcome.left})" * (outcome.verdict != Verdict.DOWN)
    return Span(outcome.verdict.words + left, _COLOURS[outcome.verdict])


def _details(judgement: Judgement) -> Iterator[Line]:
    worst = judgement.worst
    survives = worst.verdict == Verdict.SURVIVES
    if survives and not verdict_words.has_caveat(judgement, worst):
        return
    colour = "dim" if survives else _COLOURS[worst.verdict]
    noun = judgement.domains.level.noun
    when = "As it stands" if worst.domain == NO_DOMAIN else f"Without {noun} {worst.domain}"
    cost = verdict_words.cost(judgement, worst)
    yield from wrapped(f"{when}: {cost[0].lower()}{cost[1:]}", colour, "    ")
    if remedy := verdict_words.remedy(judgement, worst):
        yield from wrapped(remedy, indent="    ")
