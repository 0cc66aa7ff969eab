"""The moves that rebalancing would make, from the scheduler's own planner, with no waiting."""

import heapq

from msgspec.structs import replace

from spread_scheduler.manifests.snapshot import Name, Snapshot
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.algorithm import Algorithm
from spread_scheduler.scheduling.rebalancing.planner import Move, plan_move
from spread_scheduler.simulation.controllers import Controllers
from spread_scheduler.spread.movability import unsettled
from spread_scheduler.spread.workloads import Owner, Workload, owner_of, workload_of, workloads

MAX_MOVED_REPLICAS = 2000  # each move looks at every pod of its workload


def why_not_planned(workload: Workload, snapshot: Snapshot) -> str:
    """Sentences, or nothing."""
    if len(workload.pods) > MAX_MOVED_REPLICAS:
        return f"Moves are not simulated for more than {MAX_MOVED_REPLICAS:,} replicas."
    name = snapshot.workload_of(workload.pod)
    if len(snapshot.pods_of(name)) != len(workload.pods):  # files may have no status to show it
        return "It is being rolled out or moved, or has Pending pods; moves wait for that."
    controller = snapshot.controllers.get(name)
    return unsettled(workload, controller.spec.replicas if controller else None)


def rebalance(snapshot: Snapshot, controllers: Controllers, settings: Settings) -> dict[Name, str]:
    """Returns why each workload that stays uneven does."""
    cluster, left = snapshot.cluster, dict[Name, str]()
    algorithm = Algorithm(cluster, settings)
    snapshot.budgets.fill_in_statuses()
    worst: list[tuple[float, Name, Owner]] = []  # a heap: scarce room goes to these first

    def offer(workload: Workload | None) -> None:
        if workload and workload.to_even_out:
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
