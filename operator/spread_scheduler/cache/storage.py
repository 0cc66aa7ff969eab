"""Claims, volumes and classes, and the volumes promised to pods that are being bound."""

from spread_scheduler.cache.multimap import MultiMap
from spread_scheduler.model import api
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.storage import Capacity, Claim, StorageClass, Volume, VolumeChoice


class Storage:
    def __init__(self) -> None:
        self.claims: dict[str, Claim] = {}
        self.volumes: dict[str, Volume] = {}
        self.classes: dict[str, StorageClass] = {}
        self.capacities: dict[str, Capacity] = {}
        self.drivers: dict[str, api.CSIDriverSpec] = {}
        self._unclaimed: MultiMap[str, str, Volume] = MultiMap()  # by class
        self._claimed: MultiMap[str, str, Volume] = MultiMap()  # by the claim's key
        self._choices: dict[str, tuple[VolumeChoice, ...]] = {}  # by the pod's uid
        self._promised_volumes: MultiMap[str, str, None] = MultiMap()  # by name, to pods
        self._promises: MultiMap[str, str, tuple[str, Volume | None]] = (
            MultiMap()
        )  # by the claim's uid

    def _shelf(self, volume: Volume) -> tuple[MultiMap[str, str, Volume], str]:
        if volume.claim is None:
            return self._unclaimed, volume.storage_class
        return self._claimed, f"{volume.claim.namespace}/{volume.claim.name}"

    def set_volume(self, name: str, volume: Volume | None) -> None:
        if old := self.volumes.pop(name, None):
            shelf, key = self._shelf(old)
            shelf.discard(key, name)
        if volume:
            self.volumes[name] = volume
            shelf, key = self._shelf(volume)
            shelf.add(key, name, volume)

    def claims_of(self, pod: Pod) -> list[Claim]:
        """Those of the pod's claims that exist."""
        keys = (f"{pod.namespace}/{name}" for name in (pod.mounts.claims if pod.mounts else ()))
        return [self.claims[key] for key in keys if key in self.claims]

    def promise(self, uid: str, node_name: str, choices: tuple[VolumeChoice, ...]) -> None:
        self._choices[uid] = choices
        for choice in choices:
            self._promises.add(choice.claim.uid, uid, (node_name, choice.volume))
            if choice.volume:
                self._promised_volumes.add(choice.volume.name, uid, None)

    def withdraw(self, uid: str) -> bool:
        """True if the pod had been promised anything."""
        choices = self._choices.pop(uid, ())
        for choice in choices:
            self._promises.discard(choice.claim.uid, uid)
            if choice.volume:
                self._promised_volumes.discard(choice.volume.name, uid)
        return bool(choices)

    def selected_node(self, claim: Claim) -> str | None:
        """The node for which the claim's volume is being provisioned."""
        promised = (node for node, volume in self._promises[claim.uid].values() if not volume)
        return next(promised, None) if claim.selected_node is None else claim.selected_node

    def volumes_for(self, claim: Claim) -> list[Volume]:
        """The volumes that the claim could be bound to, best first."""

        def suits(volume: Volume) -> bool:
            return (
                volume.size >= claim.size
                and volume.storage_class == claim.storage_class
                and volume.volume_mode == claim.volume_mode
                and volume.attributes_class == claim.attributes_class
                and not volume.terminating
            )

        promised = [volume for _, volume in self._promises[claim.uid].values() if volume]
        bound = [v for v in self._claimed[claim.key].values() if v.is_for(claim) and suits(v)]
        if bound or promised:
            return (bound or promised)[:1]
        free = (
            volume
            for volume in self._unclaimed[claim.storage_class].values()
            if volume.available
            and suits(volume)
            and claim.access_modes <= volume.access_modes
            and claim.selects(volume.labels)
            and not self._promised_volumes[volume.name]
        )
        return sorted(free, key=lambda volume: (volume.size, volume.name))
