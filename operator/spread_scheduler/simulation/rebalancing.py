"""The moves that rebalancing would make, from the scheduler's own planner, with no waiting."""

import heapq

from msgspec.structs import replace

from spread_scheduler.manifests.snapshot import Name, Snapshot
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.algorithm import Algorithm
from spread_scheduler.scheduling.rebalancing.planner import Move, plan_move
from spread_scheduler.simulation.controllers import Controllers
from spread_scheduler.spread.movability import controllers_of
from spread_scheduler.spread.workloads import Owner, Workload, owner_of, workload_of, workloads

MAX_MOVED_REPLICAS = 2000  # each move looks at every pod of its workload


def why_not_planned(workload: Workload, snapshot: Snapshot) -> str:
    """Sentences, or nothing. It goes by the pods: files need not have their controllers' status."""
    if len(workload.pods) > MAX_MOVED_REPLICAS:
        return f"Moves are not simulated for more than {MAX_MOVED_REPLICAS:,} replicas."
    name = snapshot.workload_of(workload.pod)
    if len(snapshot.pods_of(name)) != len(workload.pods):
        return "It is being rolled out or moved, or has Pending pods; moves wait for that."
    own, controller = controllers_of(workload)[0], snapshot.controllers.get(name)
    if own and own.cannot_create:
        return f"Its controller cannot create pods: {own.cannot_create}"
    if controller and controller.spec.replicas not in (None, len(workload.pods)):
        return "It is being scaled, or lacks pods; moves wait for that."
    if own and own.outdated:
        return "Some of its pods are of an older template; moves wait until they are replaced."
    if not all(pod.ready for pod in workload.pods):
        return "Not all of its pods are Ready; moves wait for that."
    if workload.cluster.nodes.in_transition[workload.rows].any():
        return "One of its pods is on a node that is cordoned or in trouble; moves wait for that."
    return ""


def rebalance(snapshot: Snapshot, controllers: Controllers, settings: Settings) -> dict[Name, str]:
    """Returns why each workload that stays uneven does."""
    cluster, left = snapshot.cluster, dict[Name, str]()
    algorithm = Algorithm(cluster, settings)
    snapshot.budgets.fill_in_statuses()
    worst: list[tuple[float, Name, Owner]] = []  # a heap: scarce room goes to these first

    def offer(workload: Workload | None) -> None:
        if workload and workload.uneven:
            name = snapshot.workload_of(workload.pod)
            heapq.heappush(worst, (-workload.loss_share, name, owner_of(workload.pod)))

    for each in workloads(cluster, cluster.placed.values(), settings):
        offer(each)
    while worst:
        _, name, owner = heapq.heappop(worst)
        if not (workload := workload_of(owner, cluster, settings)):
            continue
        plan = why_not_planned(workload, snapshot) or plan_move(workload, algorithm)
        if isinstance(plan, Move):
            new = replace(controllers.replicas.like(plan.pod), nominated_node=plan.target)
            controllers.remove(plan.pod, "Rebalanced")
            controllers.server.create(new)
            controllers.settle()
            landed = snapshot.pod(new.uid)
            if landed and landed.node_name == plan.target:
                offer(workload_of(owner, cluster, settings))
        elif plan:
            left[name] = plan if isinstance(plan, str) else plan.message
    return left
