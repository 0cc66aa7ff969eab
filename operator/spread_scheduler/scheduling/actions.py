"""What the Scheduler asks its driver to do. Each is answered by a call that the action names."""

from dataclasses import dataclass

from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.algorithm import Failure, Placement
from spread_scheduler.scheduling.preemption import Preemption
from spread_scheduler.scheduling.queue import Entry
from spread_scheduler.scheduling.rank_repairs import CostsTakenOver, Rerank
from spread_scheduler.scheduling.rebalancing.holds import HoldWrite
from spread_scheduler.scheduling.rebalancing.move import MoveEnded, MoveWrite


@dataclass(frozen=True, slots=True)
class Attempt:
    """One turn of one pod."""

    pod: Pod
    entry: Entry
    epoch: int  # of the leadership in which it began
    started: float
    decided: float  # when filtering and scoring ended


@dataclass(frozen=True, slots=True)
class Bind:
    """The node is reserved. Success shows as the bound pod; else call a `bind_` method."""

    attempt: Attempt
    placement: Placement


@dataclass(frozen=True, slots=True)
class Unschedulable:
    """The pod fits nowhere, and waits. Only its owner needs to be told."""

    attempt: Attempt
    failure: Failure
    preemption: Preemption


@dataclass(frozen=True, slots=True)
class Preempt(Unschedulable):
    """The pod is nominated. Delete the victims, and then call `preemption_ended`."""

    victims: list[Pod]  # without those that are leaving already


@dataclass(frozen=True, slots=True)
class InternalError:
    """A bug was met while deciding. The pod backs off, and the others go on."""

    attempt: Attempt
    error: Exception


@dataclass(frozen=True, slots=True)
class ReconcileError:
    """A bug was met while checking one workload's order or evenness. The others go on."""

    error: Exception


Action = (
    Bind
    | Preempt
    | Unschedulable
    | InternalError
    | Rerank
    | CostsTakenOver
    | MoveWrite
    | MoveEnded
    | HoldWrite
    | ReconcileError
)
