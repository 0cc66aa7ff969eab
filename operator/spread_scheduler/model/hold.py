"""A *hold* keeps a pod's eviction back while a replacement starts. It is a condition on the pod.

Whichever replica is asked about the eviction sets it to True, and the leader sets it to False once
the pod may go. So it outlives both, and only those who may write a pod's status can forge it.
"""

EVICTION_HELD = "spread-scheduler/EvictionHeld"
