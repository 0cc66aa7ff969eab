"""Gathers the report: a row for each revision of a workload, with remarks and a remedy."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from spread_scheduler.cli import verdict_words
from spread_scheduler.cli.levels import levels_json, with_shares
from spread_scheduler.cli.selection import Selection
from spread_scheduler.cli.source import Source
from spread_scheduler.cli.text import counted, some
from spread_scheduler.manifests import workload_api
from spread_scheduler.manifests.snapshot import Name
from spread_scheduler.model.kinds import PODS
from spread_scheduler.model.settings import Settings
from spread_scheduler.reporting.advice import adviser
from spread_scheduler.reporting.health import Health, health_of
from spread_scheduler.reporting.rebalancing import Forecast, Forecaster
from spread_scheduler.reporting.replica_groups import GROUP
from spread_scheduler.reporting.verdicts import Judgement, Verdict
from spread_scheduler.spread.evenness import LevelSpread
from spread_scheduler.spread.workloads import Workload


@dataclass(slots=True)
class Row:
    """Made before any simulation, after which a Workload would no longer be valid."""

    judgement: Judgement  # of all its revisions together
    workload: Workload
    spread: LevelSpread  # on the level that the report goes by
    spreads: list[LevelSpread]
    health: Health
    wanted: int
    node_loss: float
    is_fragile: bool  # it has several replicas, and yet one loss would end it
    remarks: list[str]
    advice: str = ""
    command: str = ""  # the part of the advice that a shell can run
    forecast: Forecast | None = None

    @property
    def name(self) -> Name:
        return self.judgement.group.name

    @property
    def shares(self) -> list[LevelSpread]:
        return with_shares(self.spreads)

    @property
    def loss(self) -> float:
        return max(self.spread.held.values()) / len(self.workload.pods)


def rows_of(selection: Selection, judgements: list[Judgement], key: str | None) -> list[Row]:
    """The worst first."""
    rows = [
        _row(workload, judgement, key)
        for judgement in judgements
        for workload in selection.revisions[judgement.group]
    ]
    return sorted(
        rows,
        key=lambda r: (
            not r.is_fragile,
            r.spread.is_even,
            -r.spread.skew,
            not r.remarks,
            -r.loss,
            r.name,
            r.workload.name,
        ),
    )


def _row(workload: Workload, judgement: Judgement, key: str | None) -> Row:
    spread = workload.spread(workload.level(key)) if key else _most_telling(workload)
    spreads, group = workload.spreads, judgement.group
    if all(each.key != spread.key for each in spreads):
        spreads = [*spreads, spread]
    health, replicas = health_of(workload, spread), len(workload.pods)
    on_one_node = max(Counter(workload.rows).values())
    owners = {pod.label_set.owner for pod in workload.pods}
    is_own = [pod.label_set.owner in owners for pod in group.pods if not pod.detached]
    # In a rollout, no revision is meant to have them all.
    wanted = group.wanted if all(is_own) or group.name.kind == GROUP else sum(is_own)
    remarks = list(_on_down_nodes(health, spread, replicas))
    ending = _what_would_end_it(judgement)
    if on_one_node == replicas == len(group.ready) > 1:
        node = workload.pod.node_name
        ending = f"All {replicas:,} replicas are on one node, {node}: one loss takes them all."
    elif spread.is_even and not key:
        remarks += [
            f"Its skew over {each.key} is {each.skew}; --level {shlex.quote(each.key)} says more."
            for each in workload.uneven
        ]
    remarks += filter(None, [ending])
    node_loss = on_one_node / replicas
    return Row(
        judgement, workload, spread, spreads, health, wanted, node_loss, bool(ending), remarks
    )


def _most_telling(workload: Workload) -> LevelSpread:
    """Its main level, unless that is even and its shares are not met."""
    candidates = [workload.main_spread, *with_shares(workload.spreads)]
    return next((each for each in candidates if not each.is_even), candidates[0])


def _on_down_nodes(health: Health, spread: LevelSpread, replicas: int) -> Iterator[str]:
    if lost := sum(health.down.values()):
        where = "" if spread.level.is_host else f"in {spread.level.noun} "
        yield (
            f"{lost} of its {counted(replicas, 'replica')} ({lost / replicas:.0%}) "
            f"{'is on a node that is' if lost == 1 else 'are on nodes that are'} down: "
            f"{where}{some(list(health.down))}."
        )


def _what_would_end_it(judgement: Judgement) -> str:
    """Nothing is said of a single replica, whose owner knows."""
    group, now, worst = judgement.group, judgement.now, judgement.worst
    if now.verdict <= Verdict.QUORUM:
        lead = "It is down" if now.verdict == Verdict.DOWN else "Its quorum is lost"
        return f"{lead}. {verdict_words.cost(judgement, now)}"
    is_short = len(group.ready) < group.wanted
    loss = "One more loss" if is_short else "One loss"
    without = f"without {judgement.domains.level.noun} {worst.domain}"
    if worst.verdict == Verdict.DOWN and group.wanted > 1:
        if worst.left:
            return f"{loss} ends the Service {worst.unmet[0].service}: {without}, it has no pod."
        return f"{loss} takes them all: {without}, no replica is left."
    left = f"{without}, {worst.left:,} of its {group.wanted:,} would be left"
    if worst.verdict == Verdict.QUORUM:
        need = worst.unmet[0]
        left = f"{without}, {need.left(worst.domain):,} of its {need.members:,} would be left"
        return f"{loss} ends its quorum of {need.needed:,}: {left}."
    if is_short and verdict_words.lacks_an_unknown_majority(judgement, worst):
        return f"{loss} ends it, if it needs a majority: {left}. No quorum is known."
    return ""


def advise(rows: list[Row], source: Source, settings: Settings) -> None:
    """Gives the uneven rows their advice and their forecast."""
    uneven = [row for row in rows if not row.spread.is_even]
    if not uneven:
        return
    # Advice is the better for these, but someone who may not read them still gets it.
    read_the_rest(source)
    source.need(workload_api.FOR_MOVING, source.scope, optional=True)
    source.progress("Trying remedies")
    snapshot = source.snapshot
    with adviser(snapshot, settings, max(len(row.workload.pods) for row in uneven)) as advice:
        forecaster = Forecaster(snapshot, settings)
        for row in uneven:
            pending = sum(
                not (pod.node_name or pod.terminating) for pod in row.judgement.group.pods
            )
            pods, key = row.workload.pods, row.spread.key
            if row.name.kind != GROUP:  # moves even out one controller's pods at a time
                row.forecast = forecaster.forecast(pods, key)
            quorums = (need for need in row.judgement.needs if need.verdict == Verdict.QUORUM)
            if any(len(need.ready) <= need.needed for need in quorums):
                row.advice = (
                    "Its quorum cannot spare a member, so no restart or deletion is offered."
                )
            else:
                row.advice, row.command = advice.advise(row.name, pods, key, pending)


def read_the_rest(source: Source) -> None:
    """What a simulation needs, as far as it may be read."""
    warning = "Warning: you may not list other namespaces' pods, so a full zone may look free."
    if not source.need([PODS], optional=True) and warning not in source.remarks:
        source.remarks.append(warning)
    source.need(workload_api.FOR_PLACING, source.scope, optional=True)


def row_json(row: Row) -> dict[str, Any]:
    workload, hottest = row.workload, row.judgement.now.hottest
    return {
        **row.name._asdict(),
        "owner": f"{workload.kind}/{workload.name}",
        "owners": [f"{owner.kind}/{owner.name}" for owner in row.judgement.group.wanted_by],
        "wanted": row.wanted,
        "replicas": len(workload.pods),
        "ready": row.health.ready,
        "nodeLoss": row.node_loss,
        "level": row.spread.key,
        "levels": levels_json(row.spreads),
        "hottestPod": hottest and hottest._asdict(),
        "remarks": row.remarks,
        "cure": row.advice,
        "command": row.command,
        "rebalancing": row.forecast
        and dict(zip(("mends", "moves", "whyNot"), row.forecast, strict=True)),
    }


def forecast_words(forecast: Forecast | None, settings: Settings) -> str:
    if forecast is None or forecast.mends is None:
        return ""
    if forecast.mends:
        off = "" if settings.rebalance.enabled else ", if turned on,"
        return f"Rebalancing{off} would even it out in {counted(forecast.moves, 'move')}."
    if forecast.moves:
        return f"Rebalancing would stop after {counted(forecast.moves, 'move')}. {forecast.why_not}"
    return f"Rebalancing would not even it out. {forecast.why_not}"
