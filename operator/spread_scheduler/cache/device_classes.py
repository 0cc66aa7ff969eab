"""The extended resources that stand for the devices of a DeviceClass."""

from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.model import api

# Every DeviceClass can be requested by this prefix and its name.
IMPLICIT_PREFIX = "deviceclass.resource.kubernetes.io/"


class DeviceClasses:
    def __init__(self) -> None:
        self._resource_of: dict[str, str] = {}
        self._class_of: dict[str, str] = {}

    def set(self, name: str, device_class: api.DeviceClass | None) -> ClusterEvent:
        before = self._class_of
        self._resource_of.pop(name, None)
        if device_class and device_class.spec.extended_resource_name:
            self._resource_of[name] = device_class.spec.extended_resource_name
        self._class_of = {resource: each for each, resource in sorted(self._resource_of.items())}
        return ClusterEvent.NONE if self._class_of == before else ClusterEvent.NODES

    def backing(self, resource: str) -> str | None:
        """The name of the class behind a resource. Another thread may ask."""
        if resource.startswith(IMPLICIT_PREFIX):
            return resource.removeprefix(IMPLICIT_PREFIX)
        return self._class_of.get(resource)
