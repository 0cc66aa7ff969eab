"""What, on a pod itself, says that it should stay where it is."""

from spread_scheduler.model import api

REBALANCE = "spread-scheduler/rebalance"


def protection_of(annotations: api.Annotations, volumes: tuple[api.Volume, ...]) -> str:
    """The end of a sentence that begins "Its pods", or nothing."""
    if annotations.safe_to_evict == "false":
        return "are annotated cluster-autoscaler.kubernetes.io/safe-to-evict: false"
    # Karpenter also takes a duration, which here holds for good.
    if annotations.do_not_disrupt not in (None, "false"):
        return "are annotated karpenter.sh/do-not-disrupt"
    if annotations.do_not_evict not in (None, "false"):
        return "are annotated karpenter.sh/do-not-evict"
    if annotations.prefer_no_eviction is not None:
        return "are annotated descheduler.alpha.kubernetes.io/prefer-no-eviction"
    disposable = annotations.safe_to_evict == "true" or annotations.rebalance in ("surge", "evict")
    if not disposable and any(map(_is_local, volumes)):
        return _LOCAL_DATA
    return ""


_LOCAL_DATA = (
    "have local data in an emptyDir, hostPath or ephemeral volume; if that may be lost, annotate "
    f"them with {REBALANCE}: surge or evict"
)


def _is_local(volume: api.Volume) -> bool:
    on_disk = volume.empty_dir is not None and volume.empty_dir.medium != "Memory"
    return on_disk or volume.host_path is not None or volume.ephemeral is not None
