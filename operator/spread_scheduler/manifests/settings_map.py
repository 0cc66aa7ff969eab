"""The chart's ConfigMap, which holds a scheduler's settings, from a cluster or from a file."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from spread_scheduler.manifests import documents
from spread_scheduler.model import api
from spread_scheduler.model.kinds import Kind
from spread_scheduler.model.settings import Settings, parse_settings

LABEL, APP = "app.kubernetes.io/name", "spread-scheduler"


class ConfigMap(api.Object):
    data: dict[str, str] = msgspec.field(default_factory=dict)


KIND = Kind(ConfigMap, "v1", "configmaps", True)


class Installation(NamedTuple):
    namespace: str
    name: str  # of the ConfigMap
    settings: Settings


def installations(config_maps: Iterable[ConfigMap]) -> tuple[list[Installation], str]:
    """The chart's releases, oldest first; and why one is missing, or else nothing."""
    found, trouble = [], ""
    for config_map in sorted(config_maps, key=lambda each: each.metadata.creation_timestamp or ""):
        namespace, name = config_map.metadata.namespace, config_map.metadata.name
        if (text := config_map.data.get("config.yaml")) is not None:
            try:
                [document] = documents.parse(text.encode()) or [None]
                found.append(Installation(namespace, name, parse_settings(document)))
            except (ValueError, documents.BadInput) as error:
                trouble = f"the ConfigMap {namespace}/{name} could not be read ({error})"
    return found, trouble
