"""The sentences on what the loss of a domain costs a workload, and what to do about it."""

import re
from collections import Counter
from collections.abc import Iterator
from math import ceil

from spread_scheduler.cli.text import counted, some
from spread_scheduler.manifests.snapshot import Name
from spread_scheduler.manifests.targets import short_name
from spread_scheduler.model.pod import GROUP_BY, QUORUM
from spread_scheduler.reporting.failure_domains import NO_DOMAIN
from spread_scheduler.reporting.quorum import majority_of
from spread_scheduler.reporting.replica_groups import GROUP
from spread_scheduler.reporting.traffic import HottestPod
from spread_scheduler.reporting.verdicts import Judgement, Need, Outcome, Verdict


def _is(number: int) -> str:
    return "is" if number == 1 else "are"


def shown_name(name: Name) -> str:
    """A Group's labels go without their prefixes, to keep a table narrow."""
    labels = re.sub(r"[a-z0-9.-]+/", "", name.name)
    return short_name(name._replace(name=labels) if name.kind == GROUP else name)


def cost(judgement: Judgement, outcome: Outcome) -> str:
    return " ".join(_cost(judgement, outcome))


def _cost(judgement: Judgement, outcome: Outcome) -> Iterator[str]:
    wanted, stranded, left = judgement.group.wanted, outcome.stranded, outcome.left
    state = "Ready" if outcome.domain == NO_DOMAIN else "left"
    if left:
        yield f"{left:,} of {counted(wanted, 'replica')} {_is(left)} {state}."
    else:
        yield f"No replica is {state}."
    if preempted := outcome.preempted:
        yield f"{counted(preempted, 'pod')} {_is(preempted)} preempted to make room for others."
    if left and (owners := judgement.held_whole.get(outcome.domain)):
        yield f"None is left of {some(list(map(short_name, owners)))}."
    for need in outcome.unmet:
        have = need.left(outcome.domain)
        if need.verdict == Verdict.QUORUM and left:
            among = f" of {need.members:,}, and has {have:,}" * (need.members != wanted)
            yield f"Its quorum needs {counted(need.needed, 'member')}{among}."
        elif need.service and left:
            yield f"The Service {need.service} has no pod."
        elif need.verdict == Verdict.BUDGET:
            short = counted(need.needed - have, "pod")
            yield f"The PodDisruptionBudget {need.budget} is {short} short."
    if waiting := len(stranded.no_room):
        why = stranded.why_no_room.partition(" preemption: ")[0]
        yield f"There is no room for {counted(waiting, 'pod')}{f': {why}' if why else '.'}"
    if staying := stranded.not_replaced:
        noun = judgement.domains.level.noun
        yield f"{counted(staying, 'pod')} {_is(staying)} not replaced until the {noun} is back."
    if outcome.hottest:
        yield hottest_words(outcome.hottest)
    if lacks_an_unknown_majority(judgement, outcome):
        yield f"No quorum is known; if it needs a majority, that is lost. {QUORUM} gives one."


def lacks_an_unknown_majority(judgement: Judgement, outcome: Outcome) -> bool:
    group = judgement.group
    is_minority = 0 < outcome.left < majority_of(group.wanted)
    return is_minority and not judgement.quorum and group.keeps_identities


def has_caveat(judgement: Judgement, outcome: Outcome) -> bool:
    """Whether its cost is worth reading even if the workload survives."""
    in_doubt = lacks_an_unknown_majority(judgement, outcome)
    in_doubt |= outcome.domain in judgement.held_whole
    return bool(in_doubt or outcome.hottest or outcome.preempted or outcome.stranded.not_replaced)


def hottest_words(hottest: HottestPod) -> str:
    return (
        f"The Service {hottest.service} keeps traffic in its zone, and its hottest pod carries "
        f"{hottest.load:g} times the mean."
    )


def remedy(judgement: Judgement, outcome: Outcome) -> str:
    return " ".join(_remedy(judgement, outcome))


def _remedy(judgement: Judgement, outcome: Outcome) -> Iterator[str]:
    out_of_reach, domains = judgement.out_of_reach(outcome), judgement.usable_domains
    if outcome.unmet and (need := outcome.unmet[0]) is not out_of_reach:
        if (away := need.members - len(need.ready)) > 0:
            which = "replica that is" if away == 1 else f"{away:,} replicas that are"
            yield f"Bring back the {which} not Ready."
        if need.by_domain[outcome.domain] > (share := ceil(need.members / domains)):
            over = counted(domains, judgement.domains.level.noun)
            yield f"Spread it evenly over {over}, and any loss leaves {need.members - share:,}."
    if out_of_reach:
        yield from _out_of_reach(judgement, out_of_reach, out_of_reach is outcome.unmet[0])
    if outcome.unmet and outcome.preempted:
        yield "Give it a higher priority, or keep room for the pods that preempt it."
    if outcome.unmet and _is_of_one_owner(judgement, outcome.unmet[0]):
        yield f"If its owners can stand in for each other, say so with {GROUP_BY}."
    if outcome.verdict == Verdict.ROOM:
        yield from _room(judgement, outcome)


def _is_of_one_owner(judgement: Judgement, need: Need) -> bool:
    if need.verdict == Verdict.QUORUM and judgement.quorum:
        return need.members < judgement.quorum.members
    return bool(need.service)


def _out_of_reach(judgement: Judgement, need: Need, is_gravest: bool) -> Iterator[str]:
    noun, domains = judgement.domains.level.noun, judgement.usable_domains
    kept = "quorum" if need.verdict == Verdict.QUORUM else "budget"
    lead = "No placement could help" if is_gravest else f"No placement could keep its {kept}"
    quorum = judgement.quorum
    is_majority = need.verdict == Verdict.QUORUM and quorum is not None and quorum.is_majority
    if domains < 2:
        yield f"{lead}: it can run in only one {noun}."
    elif is_majority and domains == 2:
        yield f"{lead}: one of two {noun}s always holds half or more. A majority needs a third."
    elif need.members == 1 and need.verdict == Verdict.DOWN:
        yield f"{lead}: it has one replica. Run at least two."
    else:
        fullest, over = ceil(need.members / domains), counted(domains, noun)
        spare = max(need.members - need.needed, 0)
        yield (
            f"{lead}: with {counted(need.members, 'replica')} over {over}, one {noun} holds "
            f"{fullest:,}, and its {kept} can spare {spare or 'none'}."
        )
        if need.verdict == Verdict.BUDGET:
            yield f"Let the budget spare {fullest:,}, or accept that drains wait for replacements."
        else:
            enough = (
                need.members + 1 | 1 if is_majority else ceil(need.needed * domains / (domains - 1))
            )
            yield f"Run {enough:,}."


def _room(judgement: Judgement, outcome: Outcome) -> Iterator[str]:
    """The refusals are in kube-scheduler's words, which do not change."""
    pods, why, _ = outcome.stranded
    noun, constraints = judgement.domains.level.noun, pods[0].template.hard_spread
    if pods == judgement.now.stranded.no_room:
        yield "`explain` says why there is no room even now."
    elif "topology spread constraints" in why and not all(c.honours_taints for c in constraints):
        yield (
            "Its DoNotSchedule constraint still counts nodes that are down. Give it "
            "nodeTaintsPolicy: Honor, or ScheduleAnyway."
        )
    elif "anti-affinity rules" in why and "Insufficient" not in why:
        yield f"Required anti-affinity leaves it no {noun}. Add one, or make the term preferred."
    else:
        requests = Counter[str]()
        for pod in pods:
            requests.update(pod.template.requests)
        sizes = (
            f"{requests['cpu'] / 1000:g} CPU" * bool(requests["cpu"]),
            f"{requests['memory'] / 2**30:.3g} GiB" * bool(requests["memory"]),
        )
        size = f" ({', '.join(filter(None, sizes))})" * any(sizes)
        yield (
            f"Keep room for {counted(len(pods), 'more pod')}{size} elsewhere, on nodes that it may "
            "use, unless an autoscaler would add it."
        )
