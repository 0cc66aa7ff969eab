"""Plans moves with the scheduler's own algorithm, so it knows where each replacement will land.

`run`, `report` and `simulate` all plan here. Whether a workload has settled is not asked.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from typing import NamedTuple

from msgspec.structs import replace

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.priorities.preferences import preference, preference_of
from spread_scheduler.scheduling.admission import NAMESPACE_LABEL
from spread_scheduler.scheduling.algorithm import Algorithm, Failure, Placement
from spread_scheduler.scheduling.filtering import listed
from spread_scheduler.scheduling.supply import domains_to_buy_in
from spread_scheduler.spread.evenness import LevelSpread
from spread_scheduler.spread.movability import (
    Method,
    Obstacle,
    detached_labels,
    method_for,
    obstacle_to,
    template_of,
)
from spread_scheduler.spread.moves import (
    counts_at,
    kind_of_source,
    level_evened_out,
    no_worse_before,
    same_place,
    surplus,
)
from spread_scheduler.spread.replay import Replay
from spread_scheduler.spread.workloads import Workload

_SOURCES_TRIED = 6  # pods, for one move
_PODS_PER_MOVE_IN_A_ROUND = 25


class Move(NamedTuple):
    pod: Pod
    target: str  # the node; empty if there is none yet
    method: Method
    level: str  # the key of the level that it evens out
    summary: str  # such as "from zone a (6 replicas) to zone c (0)"
    awaits: str = ""  # without a target: the level's domain in which an autoscaler is to add one


class Plan(NamedTuple):
    moves: list[Move]  # a later move may be of a replacement, which has a made-up name
    after: Workload  # its `spreads` and `uneven` show the result
    obstacle: Obstacle | None  # why it ends uneven, if it does


def replacement_for(pod: Pod) -> Pod:
    """The waiting pod that its controller would make in its place."""
    mounts = pod.mounts
    if mounts and mounts.ephemeral:  # it gets new ones, wherever it goes
        claims = tuple(name for name in mounts.claims if name not in mounts.ephemeral)
        mounts = replace(mounts, claims=claims, ephemeral=())
    return replace(
        pod.on(""),
        uid=f"{pod.uid}/replacement",
        created="",  # now, and so after the failures of nodes that have since run out
        started="",
        mounts=mounts,
        nominated_node="",
        ready=False,
        unscheduled=None,
    )


def as_detached(pod: Pod) -> Pod:
    return replace(pod, label_set=detached_labels(pod.label_set), rank=None)


def why_not_ours_to_replace(workload: Workload) -> str:
    """As a clause, or nothing."""
    template = template_of(workload)
    ours, labels = workload.settings.scheduler_name, workload.cluster.namespaces
    given = labels.get(workload.namespace, {}).get(NAMESPACE_LABEL) == ours
    if not template or template.scheduler_name == ours or given:
        return ""
    return (
        f"its template does not name {ours} and its namespace is not labelled "
        f"{NAMESPACE_LABEL}={ours}"
    )


def _method_for(workload: Workload) -> Method | Obstacle:
    method = method_for(workload)
    if isinstance(method, Obstacle) or not (why := why_not_ours_to_replace(workload)):
        return method
    return Obstacle("exempt", f"Another scheduler would place a replacement, since {why}.")


def plan_move(
    workload: Workload, algorithm: Algorithm, steady: Mask | None = None, may_await: bool = False
) -> Move | Obstacle | None:
    """The next move, or why there is none; None for a workload that is even.

    `steady` has the nodes that may be a target, by default all that are not on their way out.
    With `may_await`, a move for which no node has room may wait for an autoscaler to add one.
    """
    if not workload.to_even_out:
        return None
    method = _method_for(workload)
    if isinstance(method, Obstacle):
        return method
    obstacles: list[Obstacle] = []
    tried: set[object] = set()
    preferred, awaiting = preference_of(workload), None
    for pod in surplus(workload, workload.to_even_out, preferred):
        row = workload.cluster.nodes.row_of[pod.node_name]
        # Where a replacement fits can depend on which pod goes, if the pods have rules about pods.
        template = pod.template
        by_node = template.affinity or template.anti_affinity or template.hard_spread
        place = row if by_node else (kind_of_source(workload, row), preferred.item(row))
        source = place, template.node_affinity, template.tolerations  # a webhook may vary these
        if source in tried:
            continue
        result = obstacle_to(pod, workload, method)
        if result is None:
            tried.add(source)
            move = _move(pod, workload, method, algorithm, steady)
            if isinstance(move, Move):
                return move
            result = move
            awaiting = awaiting or _awaiting_move(pod, workload, method, result)
        obstacles.append(result)
        if len(tried) == _SOURCES_TRIED:
            break
    if awaiting is None or any(each.cause == "unsettled" for each in obstacles):
        return obstacles[0]
    hope = "Rebalancing would start one all the same, for the autoscaler to add a node."
    return awaiting if may_await else Obstacle("no room", f"{obstacles[0].message} {hope}")


def _awaiting_move(pod: Pod, workload: Workload, method: Method, why: Obstacle) -> Move | None:
    """Only a surge can wait for a node, since its old pod serves meanwhile."""
    spread = workload.to_even_out[0]
    level, source = spread.level, workload.cluster.nodes.row_of[pod.node_name]
    before = level.domains.item(source)
    if method != "surge" or why.cause != "no room" or not spread.is_ahead(before):
        return None
    # The autoscaler buys where the fewest are, or else anywhere.
    short = spread.short_domains()
    fewest, can_be_had = (
        min(map(spread.due, short), default=0),
        domains_to_buy_in(pod, workload, level),
    )
    after = next((each for each in short if spread.due(each) == fewest and can_be_had[each]), None)
    if after is None:
        return None
    return Move(pod, "", method, level.key, _summary(spread, before, after), level.name(after))


def _move(
    pod: Pod, workload: Workload, method: Method, algorithm: Algorithm, steady: Mask | None
) -> Move | Obstacle:
    cluster, nodes = algorithm.cluster, algorithm.cluster.nodes
    staying = ~(nodes.in_transition | (nodes.unneeded(pod.template.tolerations) > 0))
    source = nodes.row_of[pod.node_name]
    # With surge the old pod still runs, and holds its room, when the replacement is placed.
    with cluster.supposing(gone=[pod], added=[as_detached(pod)] if method == "surge" else []):
        among, best = staying, algorithm.decide(replacement_for(pod), staying)
        target = _target(best, cluster)
        # Without the old pod two domains may tie, and the algorithm takes either.
        while target is not None and not level_evened_out(workload, source, target):
            inside = same_place(workload, source, target)
            if inside is None:
                break
            among = among & inside
            target = _target(algorithm.decide(replacement_for(pod), among), cluster)
        evened = None if target is None else level_evened_out(workload, source, target)
        if target is None or evened is None:
            return _why_not(best, workload, staying, source)
        if steady is not None and not steady[target]:
            # A node that is as good on every level will do. Otherwise the new one is worth a wait.
            other = _target(algorithm.decide(replacement_for(pod), among & steady), cluster)
            if other is None or counts_at(workload, other) != counts_at(workload, target):
                return Obstacle("unsettled", f"The node {nodes.name(target)} is not yet steady.")
            target, evened = other, level_evened_out(workload, source, other)
            if evened is None:
                return Obstacle("unsettled", "No steady node would make it more even.")
        if _costs_a_wish(pod, source, target, algorithm):
            return Obstacle(
                "preference",
                f"A replacement would go to {nodes.name(target)}, which suits the pod's own wishes "
                f"less than {pod.node_name} does.",
            )
    summary = _summary(evened, evened.level.domains.item(source), evened.level.domains.item(target))
    return Move(pod, nodes.name(target), method, evened.key, summary)


def _costs_a_wish(pod: Pod, source: int, target: int, algorithm: Algorithm) -> bool:
    """The pod's own node is often no candidate, since the pod holds its room there."""
    state = CycleState(replacement_for(pod), algorithm.cluster, algorithm.settings)
    order = Replay(state.wishes, preference(state))
    return order.figures_on(target) > order.figures_on(source)


def _target(decision: Placement | Failure, cluster: Cluster) -> int | None:
    """A last resort for a waiting pod is no place to move a running one to."""
    if isinstance(decision, Failure) or decision.relaxes_anti_affinity:
        return None
    return cluster.nodes.row_of[decision.node]


def _summary(spread: LevelSpread, before: int, after: int) -> str:
    level = spread.level
    return (
        f"from {level.noun} {level.name(before)} ({spread.held[before]} replicas) "
        f"to {level.noun} {level.name(after)} ({spread.held[after]})"
    )


def _why_not(
    decision: Placement | Failure, workload: Workload, staying: Mask, source: int
) -> Obstacle:
    spread, filtered = workload.to_even_out[0], decision.filtered
    if filtered is None:
        assert isinstance(decision, Failure)
        return Obstacle("no room", f"A replacement would fit nowhere: {decision.message}")
    level, short = spread.level, spread.short_domains()
    if not short:
        return Obstacle("no room", "Its other pods lie where no new one may run.")
    if not level.holding(filtered.fits)[short].any():
        inside = level.domains == short[0]
        where = f"{level.noun} {level.name(short[0])}"
        if not (inside & workload.cluster.nodes.present).any():
            return Obstacle("no room", f"There is no node in {where} for a replacement.")
        reasons = filtered.reasons(inside)
        if leaving := int((inside & workload.cluster.nodes.present & ~staying).sum()):
            reasons["node(s) were cordoned, in trouble or being removed"] = leaving
        return Obstacle("no room", f"No node in {where} fits a replacement: {listed(reasons)}.")
    if not level.holding(filtered.fits & no_worse_before(workload, spread, source))[short].any():
        where = f"{level.noun} {level.name(short[0])}"
        return Obstacle("no room", f"The only room in {where} would upset the workload's shares.")
    assert isinstance(decision, Placement)
    if decision.relaxes_anti_affinity:
        return Obstacle("no room", "A replacement would break a required anti-affinity term.")
    why = ", ".join(decision.decided_by[:1]) or "the earlier levels"
    return Obstacle(
        "preference",
        f"A replacement would go to {decision.node}, decided by {why}, and be no more even.",
    )


def still_holds(move: Move, workload: Workload, algorithm: Algorithm) -> bool:
    """Whether a move that was planned a moment ago is still allowed, possible and worth it."""
    pod, method = move.pod, move.method
    if _method_for(workload) != method or obstacle_to(pod, workload, method):
        return False
    nodes = algorithm.cluster.nodes
    if move.awaits:
        again = plan_move(workload, algorithm, may_await=True)
        return isinstance(again, Move) and (again.pod.uid, again.awaits) == (pod.uid, move.awaits)
    if move.target not in nodes.by_name:
        return False
    only_the_target = nodes.mask_of([nodes.row_of[move.target]])
    return isinstance(_move(pod, workload, method, algorithm, only_the_target), Move)


def is_better_placed(
    new: Pod, move: Move, pods: list[Pod], cluster: Cluster, settings: Settings
) -> bool:
    """Whether a replacement among these pods is worth its move, wherever it has landed."""
    old, nodes = move.pod, cluster.nodes
    if new.node_name == move.target or old.node_name not in nodes.by_name:
        return True
    if new.node_name not in nodes.by_name:
        return False
    before = [p for p in (*pods, old) if p.uid != new.uid and p.node_name in nodes.by_name]
    rows = nodes.row_of[old.node_name], nodes.row_of[new.node_name]
    return level_evened_out(Workload(before, cluster, settings), *rows) is not None


def plan_moves(workload: Workload, algorithm: Algorithm) -> Plan:
    """Every move, in order, if no other workload moved. The cluster is left as it was."""
    cluster, moves = algorithm.cluster, list[Move]()
    with ExitStack() as undo:
        while isinstance(result := plan_move(workload, algorithm), Move):
            pods = {pod.uid: pod for pod in workload.pods}
            for move in _round(result, workload, algorithm):
                moves.append(move)
                pods[move.pod.uid] = new = replacement_for(move.pod).on(move.target)
                undo.enter_context(cluster.supposing(gone=[move.pod], added=[new]))
            workload = Workload(list(pods.values()), cluster, workload.settings)
    return Plan(moves, workload, result)


def _round(first: Move, workload: Workload, algorithm: Algorithm) -> Iterator[Move]:
    """This move and, in a large workload, more for the same level. Make each before the next.

    Ranking the pods anew for every move would take time in step with their square. So a round
    ranks them once, takes from their nodes in turn, and keeps only the counts current.
    """
    size = len(workload.pods) // _PODS_PER_MOVE_IN_A_ROUND
    if size < 2:
        yield first
        return
    workload = Workload(workload.pods, workload.cluster, workload.settings)
    row_of = workload.cluster.nodes.row_of
    spread = next(each for each in workload.to_even_out if each.key == first.level)
    wanted, by_node = spread.wanted, defaultdict(list)
    for pod in surplus(workload, [spread], preference_of(workload)):
        if pod is not first.pod:
            by_node[pod.node_name].append(pod)

    def is_spare(pod: Pod) -> bool:
        domain = spread.level.domains.item(row_of[pod.node_name])
        is_over = spread.held[domain] > wanted[domain]
        return is_over and not obstacle_to(pod, workload, first.method)

    # A node's pods line up from the back, so that the fullest nodes give first.
    queue = [(n - len(own), pod) for own in by_node.values() for n, pod in enumerate(own)]
    spare = filter(is_spare, (pod for _, pod in sorted(queue, key=lambda pair: pair[0])))
    later = (_move(pod, workload, first.method, algorithm, None) for pod in spare)
    for move in islice(chain([first], later), size):
        if not isinstance(move, Move):
            return
        yield move
        for each in workload.spreads_in_order:
            each.held[each.level.domains.item(row_of[move.pod.node_name])] -= 1
            each.held[each.level.domains.item(row_of[move.target])] += 1
