"""What, on a pod itself, says that it should stay where it is."""

from functools import lru_cache

from spread_scheduler.model import api
from spread_scheduler.model.selectors import Value

REBALANCE = "spread-scheduler/rebalance"


class Protection(Value):
    annotation: str = ""  # as it is to be quoted
    # The names of its volumes with local data, unless it is annotated that they may be lost.
    empty_dirs: frozenset[str] = frozenset()
    other_volumes: frozenset[str] = frozenset()


def protection_of(annotations: api.Annotations, volumes: tuple[api.Volume, ...]) -> Protection:
    if annotation := _opt_out(annotations):
        return _shared(annotation)
    if annotations.safe_to_evict == "true" or annotations.rebalance in ("surge", "evict"):
        return _NONE
    empty_dirs = [v.name for v in volumes if v.empty_dir and v.empty_dir.medium != "Memory"]
    others = [v.name for v in volumes if v.host_path is not None or v.ephemeral is not None]
    if not (empty_dirs or others):
        return _NONE
    listed = [name.strip() for name in annotations.safe_to_evict_local_volumes.split(",")]
    return _shared(
        "", frozenset(empty_dirs).difference(listed), frozenset(others).difference(listed)
    )


_NONE = Protection()
_shared = lru_cache(maxsize=1024)(Protection)  # among replicas


def _opt_out(annotations: api.Annotations) -> str:
    if annotations.safe_to_evict in ("false", "on-completion"):
        return f"cluster-autoscaler.kubernetes.io/safe-to-evict: {annotations.safe_to_evict}"
    # Karpenter also takes a duration, which here holds for good.
    if annotations.do_not_disrupt not in (None, "false"):
        return "karpenter.sh/do-not-disrupt"
    if annotations.do_not_evict not in (None, "false"):
        return "karpenter.sh/do-not-evict"
    if annotations.prefer_no_eviction is not None:
        return "descheduler.alpha.kubernetes.io/prefer-no-eviction"
    return ""
