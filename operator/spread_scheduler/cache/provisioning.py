"""How a pod's unbound claims would get their volumes, on every node at once."""

from collections.abc import Iterator

import numpy as np

from spread_scheduler.cache.arrays import Mask, Rows
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.model.storage import Claim, Volume, VolumeChoice

_NO_VOLUME = -1


class VolumePlan:
    """Each claim, smallest first, takes the smallest volume that suits it and the node. One that
    finds none is provisioned. The claims' classes must exist and wait for the first consumer."""

    def __init__(self, claims: list[Claim], cluster: Cluster) -> None:
        self._cluster = cluster
        self._volumes: list[Volume] = []
        self._numbers: dict[str, int] = {}
        self._picks: list[tuple[Claim, Rows]] = []  # for each row, a number in _volumes
        self._taken: dict[int, list[int]] = {}  # by number, the nodes where an earlier claim has it
        nodes, storage = cluster.nodes, cluster.storage
        self.no_volume: Mask = np.zeros(nodes.size, np.bool_)
        self.no_space: Mask = np.zeros(nodes.size, np.bool_)

        under_way = [claim for claim in claims if storage.selected_node(claim) is not None]
        self._no_picks = np.full(nodes.size, _NO_VOLUME)
        for claim in under_way:
            selected = nodes.row_of.get(storage.selected_node(claim) or "", -1)
            self.no_volume |= np.arange(nodes.size) != selected
            self._picks.append((claim, self._no_picks))
        for claim in sorted(claims, key=lambda claim: claim.size):
            if storage.selected_node(claim) is None:
                if self._picks:
                    self._take(self._picks[-1][1])
                self._picks.append((claim, self._match(claim)))
        for claim, picks in self._picks:
            needed = (picks == _NO_VOLUME) & ~self.no_volume & ~self.no_space
            allowed = self._allowed(claim)
            self.no_volume |= needed & ~allowed
            self.no_space |= needed & allowed & ~self._has_space(claim)

    def _match(self, claim: Claim) -> Rows:
        nodes = self._cluster.nodes
        volumes = self._cluster.storage.volumes_for(claim)
        if not volumes:
            return self._no_picks
        picks = self._no_picks.copy()
        for volume in reversed(volumes):
            rows = nodes.rows_matching(volume.node_affinity)
            number = self._numbers.setdefault(volume.name, len(self._volumes))
            if number == len(self._volumes):
                self._volumes.append(volume)
            elif number in self._taken:
                rows = rows[~nodes.mask_of(self._taken[number])[rows]]
            picks[rows] = number
        return picks if picks.max(initial=_NO_VOLUME) != _NO_VOLUME else self._no_picks

    def _take(self, picks: Rows) -> None:
        for row in np.flatnonzero(picks != _NO_VOLUME).tolist():
            self._taken.setdefault(picks.item(row), []).append(row)

    def _allowed(self, claim: Claim) -> Mask:
        storage_class = self._cluster.storage.classes[claim.storage_class]
        nodes = storage_class.allowed_nodes if storage_class.provisions else ()
        return self._cluster.nodes.matching(nodes)

    def _has_space(self, claim: Claim) -> Mask:
        nodes, storage = self._cluster.nodes, self._cluster.storage
        driver = storage.drivers.get(storage.classes[claim.storage_class].provisioner)
        if not driver or not driver.storage_capacity:
            return nodes.present
        roomy = np.zeros(nodes.size, np.bool_)
        for capacity in storage.capacities.values():
            if capacity.storage_class == claim.storage_class and capacity.size >= claim.size:
                roomy[nodes.rows_matching((capacity.nodes,))] = True
        return roomy

    def on(self, row: int) -> Iterator[VolumeChoice]:
        for claim, picks in self._picks:
            volume = None if picks[row] == _NO_VOLUME else self._volumes[picks[row]]
            yield VolumeChoice(claim, volume)
