"""What happened in the cluster, as coarsely as is needed to tell which pods it could help."""

import enum


class ClusterEvent(enum.Flag):
    NONE = 0
    NODES = enum.auto()  # a node or a namespace was added, changed or removed
    ARRIVAL = enum.auto()  # a pod was placed on a node
    DEPARTURE = enum.auto()  # a pod left a node, or is no longer expected there
    STORAGE = enum.auto()  # a claim, a volume or another storage object changed
