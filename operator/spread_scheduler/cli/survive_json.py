"""The answer of `survive` as data, for its JSON and for the page."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from spread_scheduler.cli import verdict_words
from spread_scheduler.reporting.failure_domains import FailureDomains
from spread_scheduler.reporting.verdicts import Judgement, Outcome, Verdict, tally


def domains_json(judgements: list[Judgement], domains: FailureDomains) -> list[dict[str, Any]]:
    lost = Counter[str]()
    for each in judgements:
        lost.update(each.by_domain)
    return [
        {
            "domain": domain,
            "nodes": len(domains.nodes[domain]),
            "isDown": domain not in domains.up,
            "lost": lost[domain],
            "verdicts": {verdict.words: counts[verdict] for verdict in Verdict},
        }
        for domain, counts in tally(judgements, domains).items()
    ]


def item_json(judgement: Judgement) -> dict[str, Any]:
    group, quorum, worst = judgement.group, judgement.quorum, judgement.worst
    lost = _most(judgement, lambda outcome: outcome.lost)
    no_room = _most(judgement, lambda outcome: len(outcome.stranded.no_room))
    stranded = judgement.outcome(no_room["domain"] or "").stranded
    budgets = (
        {"name": need.budget, **_most(judgement, _shortfall(need.budget))}
        for need in judgement.needs
        if need.budget
    )
    return {
        **group.name._asdict(),
        "owners": [f"{owner.kind}/{owner.name}" for owner in group.wanted_by],
        "level": judgement.domains.level.key,
        "wanted": group.wanted,
        "replicas": sum(bool(pod.node_name) and not pod.terminating for pod in group.pods),
        "ready": len(group.ready),
        "quorum": quorum and {"needed": quorum.needed, "members": quorum.members},
        "verdict": worst.verdict.words,
        "domain": worst.domain or None,
        "atRisk": worst.verdict != Verdict.SURVIVES,
        "noPlacementHelps": judgement.out_of_reach(worst) is not None,
        "now": _outcome_json(judgement, judgement.now),
        "outages": [_outcome_json(judgement, outcome) for outcome in judgement.outcomes],
        "lost": lost | {"share": lost["pods"] / max(len(group.ready), 1)},
        "noRoom": no_room | {"message": stranded.why_no_room},
        "notReplaced": _most(judgement, lambda outcome: outcome.stranded.not_replaced),
        "brokenBudgets": [budget for budget in budgets if budget["pods"]],
    }


def _outcome_json(judgement: Judgement, outcome: Outcome) -> dict[str, Any]:
    return {
        "domain": outcome.domain or None,
        "verdict": outcome.verdict.words,
        "lost": outcome.lost,
        "preempted": outcome.preempted,
        "left": outcome.left,
        "noRoom": len(outcome.stranded.no_room),
        "notReplaced": outcome.stranded.not_replaced,
        "hottestPod": outcome.hottest and outcome.hottest._asdict(),
        "hasCaveat": verdict_words.has_caveat(judgement, outcome),
        "cost": verdict_words.cost(judgement, outcome),
        "remedy": verdict_words.remedy(judgement, outcome),
    }


def _shortfall(budget: str) -> Callable[[Outcome], int]:
    return lambda outcome: sum(
        need.needed - need.left(outcome.domain) for need in outcome.unmet if need.budget == budget
    )


def _most(judgement: Judgement, pods: Callable[[Outcome], int]) -> dict[str, Any]:
    """With the first domain by name that gives it. If no loss adds to it, one that is down."""
    outcome, domains = max([judgement.now, *judgement.outcomes], key=pods), judgement.domains
    nodes = (pod.node_name for pod in judgement.group.pods)
    down = (domains.of_node[node] for node in nodes if node in domains.down_nodes)
    most = pods(outcome)
    return {"pods": most, "domain": outcome.domain or min(down, default=None) if most else None}
