"""What the cloud sells, and how much of it the autoscaler may buy."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

from spread_scheduler.sandbox import manifests
from spread_scheduler.sandbox.api import Object
from spread_scheduler.sandbox.manifests import ZONE, Labels

CAPACITY_TYPE = "karpenter.sh/capacity-type"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
ON_DEMAND = "on-demand"
SPOT = "spot"
NOT_READY = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}

_PRICE_OF_A_CPU = {ON_DEMAND: 10, SPOT: 3}
_GIB_PER_CPU = 4
_RESERVED_MILLICORES = 100


@dataclass(frozen=True, order=True)
class Offering:
    cpus: int
    zone: str
    capacity_type: str = ON_DEMAND

    @classmethod
    def of(cls, labels: Labels) -> "Offering | None":
        """What a node with these labels was bought as. None if it was not bought."""
        if INSTANCE_TYPE not in labels:
            return None
        cpus = int(labels[INSTANCE_TYPE].removeprefix("cpu-"))
        return cls(cpus, labels[ZONE], labels[CAPACITY_TYPE])

    @property
    def instance_type(self) -> str:
        return f"cpu-{self.cpus}"

    @property
    def name(self) -> str:
        return f"{self.zone}-{self.capacity_type}-{self.instance_type}"

    @property
    def price(self) -> int:
        return self.cpus * _PRICE_OF_A_CPU[self.capacity_type]

    @property
    def labels(self) -> Labels:
        return {
            INSTANCE_TYPE: self.instance_type,
            ZONE: self.zone,
            CAPACITY_TYPE: self.capacity_type,
        }

    @property
    def capacity(self) -> dict[str, str]:
        return {"cpu": str(self.cpus), "memory": f"{self.cpus * _GIB_PER_CPU}Gi", "pods": "110"}

    @property
    def allocatable(self) -> dict[str, str]:
        return self.capacity | {"cpu": f"{self.cpus * 1000 - _RESERVED_MILLICORES}m"}

    def node(self, name: str, labels: Labels | None = None) -> Object:
        """A node as it registers: not yet Ready."""
        node = manifests.node(name, labels=self.labels | (labels or {}), taints=[NOT_READY])
        return node | {"status": {"capacity": self.capacity, "allocatable": self.allocatable}}


def offerings(
    cpus: Iterable[int] = (2, 4, 8),
    zones: Iterable[str] = ("a", "b", "c"),
    capacity_types: Iterable[str] = (ON_DEMAND,),
) -> tuple[Offering, ...]:
    """Each size in each zone, as each capacity type."""
    return tuple(itertools.starmap(Offering, itertools.product(cpus, zones, capacity_types)))


@dataclass(frozen=True)
class Supply:
    offerings: tuple[Offering, ...] = offerings()
    sold_out: frozenset[Offering] = frozenset()
    # The rest describes the pool: Karpenter's NodePool, or cluster-autoscaler's node groups.
    pool_zones: tuple[str, ...] = ()  # if any, the pool is confined to them
    cpu_limit: int | None = None
    image: int = 1  # a node that has another has drifted

    @property
    def in_pool(self) -> list[Offering]:
        """Sold out or not."""
        confined = self.pool_zones
        return [each for each in self.offerings if not confined or each.zone in confined]

    def for_sale(self, cpus_owned: int) -> list[Offering]:
        return [
            each
            for each in self.in_pool
            if each not in self.sold_out
            and (self.cpu_limit is None or cpus_owned + each.cpus <= self.cpu_limit)
        ]
