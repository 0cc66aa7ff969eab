"""The phases of a move, and the only ways from one to the next.

    surge:  asking ─▶ allowed ─▶ starting ─▶ replacing ─▶ evicting ─▶ stopping ─▶ ended
                                    └────────────┴───────────┴─▶ undoing ─▶ ended
    evict:  asking ─▶ allowed ─▶ starting ─▶ replacing ─▶ stopping ─▶ ended

Any phase can end a move, since anybody can delete its pod.
"""

from enum import Enum, auto

from spread_scheduler.spread.movability import Method


class Phase(Enum):
    ASKING = auto()  # whether the pod may be evicted, in a dry run
    ALLOWED = auto()  # the plan is checked once more
    STARTING = auto()  # the pod is being detached, or evicted
    REPLACING = auto()  # the replacement has yet to be Ready
    EVICTING = auto()  # the detached pod
    STOPPING = auto()  # the result is settled, and the old pod has yet to go
    UNDOING = auto()  # the detached pod is being put back
    ENDED = auto()


_COMMON = {Phase.ASKING: {Phase.ALLOWED}, Phase.ALLOWED: {Phase.STARTING}, Phase.STOPPING: set()}
TRANSITIONS: dict[Method, dict[Phase, set[Phase]]] = {
    "surge": {
        **_COMMON,
        Phase.STARTING: {Phase.REPLACING, Phase.UNDOING},
        Phase.REPLACING: {Phase.EVICTING, Phase.UNDOING},
        Phase.EVICTING: {Phase.STOPPING, Phase.UNDOING},
        Phase.UNDOING: {Phase.STOPPING},  # an eviction whose reply was lost has landed
    },
    "evict": {**_COMMON, Phase.STARTING: {Phase.REPLACING}, Phase.REPLACING: {Phase.STOPPING}},
}


def may_follow(method: Method, phase: Phase, following: Phase) -> bool:
    table = TRANSITIONS[method]
    return phase in table and (following is Phase.ENDED or following in table[phase])
