"""A *hold* keeps a pod's eviction back while a replacement starts. It is a condition on the pod.

Whichever replica is asked about the eviction sets it to True, and the leader sets it to False once
the pod may go. So it outlives both, and only those who may write a pod's status can forge it.
"""

from datetime import datetime
from typing import Literal

from spread_scheduler.model import api

EVICTION_HELD = "spread-scheduler/EvictionHeld"
# A drain that comes this long after the last hold is taken for a new one.
FORGOTTEN_AFTER = 3600


def stage_of(
    hold: api.Condition | None, now: datetime, drain_seconds: int
) -> Literal["none", "held", "over"]:
    """Both times are the API server's, in whole seconds, so a hold ends up to 2 s early."""
    if hold is None or hold.last_transition_time is None:
        return "none"
    age = (now - datetime.fromisoformat(hold.last_transition_time)).total_seconds()
    if age > FORGOTTEN_AFTER + drain_seconds:
        return "none"
    return "held" if hold.status == "True" and abs(age) < drain_seconds - 1 else "over"
