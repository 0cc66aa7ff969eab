"""What a live cluster tells of the scheduler that runs in it: its settings, and its leader."""

import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial

import msgspec

from spread_scheduler.cli.live import LiveCluster, Unreadable
from spread_scheduler.kube.client import path
from spread_scheduler.kube.lease import WEBHOOK_ANNOTATION, ZONES_ANNOTATION
from spread_scheduler.manifests import settings_map
from spread_scheduler.manifests.settings_map import ConfigMap, Installation
from spread_scheduler.model import api
from spread_scheduler.model.offers import Offer
from spread_scheduler.scheduling.admission import DEFAULT_SCHEDULERS

_CHARTS_OBJECTS = {"labelSelector": f"{settings_map.LABEL}={settings_map.APP}"}
_RENEWED_WITHIN = 2.5  # seconds, by this scheduler and by kube-scheduler


class _Write(api.Wire):
    time: datetime | None = None


class _Metadata(api.Wire):
    name: str = ""
    namespace: str = ""
    creation_timestamp: str = ""
    annotations: dict[str, str] = msgspec.field(default_factory=dict)
    managed_fields: tuple[_Write, ...] = ()


class _Volume(api.Wire):
    name: str
    config_map: _Metadata | None = None


class _PodSpec(api.Wire):
    volumes: tuple[_Volume, ...] = ()


class _Pod(api.Wire):
    metadata: _Metadata
    spec: _PodSpec


class _LeaseSpec(api.Wire):
    holder_identity: str = ""
    lease_duration_seconds: int = 0
    renew_time: datetime | None = None


class _Lease(api.Wire):
    metadata: _Metadata
    spec: _LeaseSpec = _LeaseSpec()


def installations(live: LiveCluster) -> tuple[list[Installation], str]:
    """The chart's releases, oldest first; and why one may be missing, or else nothing."""
    try:
        return settings_map.installations(_config_maps(live))
    except Unreadable as error:
        return [], f"the running scheduler's could not be read ({error})"


def _config_maps(live: LiveCluster) -> list[ConfigMap]:
    """Few users may list every ConfigMap, so the scheduler's pods are asked which one is theirs."""
    try:
        return live.find(path("v1", "configmaps"), ConfigMap, _CHARTS_OBJECTS)
    except Unreadable:
        mounted = {
            (pod.metadata.namespace, volume.config_map.name)
            for pod in live.find(path("v1", "pods"), _Pod, _CHARTS_OBJECTS)
            for volume in pod.spec.volumes
            if volume.name == "config" and volume.config_map
        }
        if not mounted:
            raise
        found = (live.get(path("v1", "configmaps", *where), ConfigMap) for where in mounted)
        return list(filter(None, found))


def missing_leader(live: LiveCluster, scheduler_name: str, namespace: str = "") -> str:
    """Sentences on a scheduler that has no leader, or else nothing. Raises Unreadable.

    `namespace` is where to look for its Lease, for a user who may not list them all.
    """
    built_in = scheduler_name in DEFAULT_SCHEDULERS
    name, namespace = ("kube-scheduler", "kube-system") if built_in else (scheduler_name, namespace)

    found = _leases(live, name, namespace)
    if not found:  # a managed cluster may keep kube-scheduler's out of sight
        return (
            ""
            if built_in
            else (
                f"No leader of its scheduler, {scheduler_name}, was found: no Lease has that name. "
                "Unless it runs without leader election, it is not running."
            )
        )
    if any(map(_is_held, found)):
        return ""
    if any(lease.spec.holder_identity for lease in found):
        time.sleep(_RENEWED_WITHIN)  # our clock may be ahead of the leader's
        if _leases(live, name, namespace) != found:
            return ""
    lease = max(found, key=_last_written)
    return (
        f"Its scheduler, {scheduler_name}, has had no leader since "
        f"{_last_written(lease):%Y-%m-%dT%H:%M:%SZ} (Lease {lease.metadata.namespace}/{name}). "
        "Nothing places the pod until it has one."
    )


def webhook_trouble(live: LiveCluster, scheduler_name: str, namespace: str = "") -> str:
    """Why the API server does not call its webhook, as the leader has noted. Raises Unreadable."""
    leases = _leases(live, scheduler_name, namespace)
    notes = (lease.metadata.annotations.get(WEBHOOK_ANNOTATION) for lease in leases)
    return next(filter(None, notes), "")


def emptied_zones(live: LiveCluster, scheduler_name: str, namespace: str = "") -> dict[str, Offer]:
    """The zones whose last node went lately, as the leader has noted. Raises Unreadable."""
    for lease in _leases(live, scheduler_name, namespace):
        with suppress(msgspec.DecodeError):
            note = lease.metadata.annotations.get(ZONES_ANNOTATION, "")
            return msgspec.json.decode(note, type=dict[str, Offer])
    return {}


def _leases(live: LiveCluster, name: str, namespace: str) -> list[_Lease]:
    in_namespace = partial(path, "coordination.k8s.io/v1", "leases")
    try:
        return live.find(in_namespace(), _Lease, {"fieldSelector": f"metadata.name={name}"})
    except Unreadable:
        if not namespace:
            raise
        return list(filter(None, [live.get(in_namespace(namespace, name), _Lease)]))


def _is_held(lease: _Lease) -> bool:
    lasts = timedelta(seconds=lease.spec.lease_duration_seconds)
    return bool(lease.spec.holder_identity) and _last_written(lease) + lasts > datetime.now(UTC)


def _last_written(lease: _Lease) -> datetime:
    """A Lease that was given up has no renewTime."""
    writes = [write.time for write in lease.metadata.managed_fields if write.time]
    created = datetime.fromisoformat(lease.metadata.creation_timestamp)
    return (lease.spec.renew_time or max(writes, default=created)).astimezone(UTC)
