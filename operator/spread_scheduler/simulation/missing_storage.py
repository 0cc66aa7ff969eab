"""Why a pod's volumes cannot be had, where the scheduler's own message does not say."""

from collections.abc import Iterable

from spread_scheduler.cache.storage import Storage
from spread_scheduler.model.pod import Pod


def missing_storage(unplaced: Iterable[Pod], storage: Storage) -> dict[str, list[str]]:
    """By the rest of a sentence about them, the claims that these pods wait for."""
    found: dict[str, dict[str, None]] = {}
    for pod in unplaced:
        for name in pod.mounts.claims if pod.mounts else ():
            if cause := _cause(key := f"{pod.namespace}/{name}", storage):
                found.setdefault(cause, {})[key] = None
    return {cause: list(keys) for cause, keys in found.items()}


def _cause(key: str, storage: Storage) -> str:
    claim = storage.claims.get(key)
    if claim is None:
        return "" if storage.claims else "there is no PersistentVolumeClaim at all"
    if claim.volume_name:
        return "" if storage.volumes else "there is no PersistentVolume at all"
    if claim.storage_class in storage.classes or storage.volumes_for(claim):
        return ""
    if claim.storage_class:
        return f"there is no StorageClass {claim.storage_class!r}"
    return "no StorageClass is named, and " + (
        "no default one was given" if storage.classes else "there is none to be the default"
    )
