"""The phases of a move, and the only ways from one to the next.

    surge:  asking ─▶ allowed ─▶ starting ─▶ replacing ─▶ evicting ─▶ ended
                                    └────────────┴───────────┴─▶ undoing ─▶ ended
    evict:  asking ─▶ allowed ─▶ starting ─▶ replacing ─▶ ended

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
    UNDOING = auto()  # the detached pod is being put back
    ENDED = auto()


_START = {Phase.ASKING: {Phase.ALLOWED}, Phase.ALLOWED: {Phase.STARTING}}
TRANSITIONS: dict[Method, dict[Phase, set[Phase]]] = {
    "surge": {
        **_START,
        Phase.STARTING: {Phase.REPLACING, Phase.UNDOING},
        Phase.REPLACING: {Phase.EVICTING, Phase.UNDOING},
        Phase.EVICTING: {Phase.UNDOING},
        Phase.UNDOING: set(),
    },
    "evict": {**_START, Phase.STARTING: {Phase.REPLACING}, Phase.REPLACING: set()},
}


def may_follow(method: Method, phase: Phase, following: Phase) -> bool:
    table = TRANSITIONS[method]
    return phase in table and (following is Phase.ENDED or following in table[phase])
