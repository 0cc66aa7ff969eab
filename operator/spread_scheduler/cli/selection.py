"""The workloads that names, -n and -l select."""

from spread_scheduler.cli.source import Names, Source
from spread_scheduler.cli.text import counted, some
from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.manifests.snapshot import Name
from spread_scheduler.manifests.targets import parse_names, short_name
from spread_scheduler.model.selectors import Selector, matches
from spread_scheduler.model.settings import Settings
from spread_scheduler.spread.workloads import PINNED_OWNERS, Workload, workloads

NO_NODES = "there are pods but no nodes; dump both: kubectl get nodes,pods -A -o json"


def selected_workloads(
    source: Source, names: tuple[str, ...], selector: Selector, settings: Settings
) -> list[Workload]:
    snapshot, cluster = source.snapshot, source.snapshot.cluster
    pods = [pod for pod in cluster.placed.values() if source.scope in ("", pod.namespace)]
    if pods and not cluster.nodes:
        raise BadInput(NO_NODES)
    if strays := sum(pod.node_name not in cluster.nodes.by_name for pod in pods):
        source.remarks.append(f"Passed over {counted(strays, 'pod')} on nodes that are not known.")
    found = list(workloads(cluster, (pod for pod in pods if not pod.detached), settings))
    if names:
        found = _named(source, names, found)
    elif unborn := [
        short_name(name)
        for name in snapshot.unborn()
        if source.scope in ("", name.namespace) and name.kind not in PINNED_OWNERS
    ]:
        source.remarks.append(
            f"Passed over {counted(len(unborn), 'workload')} with no pods in the files "
            f"({some(unborn)}); `simulate` starts such workloads."
        )
    return [w for w in found if any(matches(selector, pod.label_set.labels) for pod in w.pods)]


def _named(source: Source, names: tuple[str, ...], found: list[Workload]) -> list[Workload]:
    aliases = [
        {source.snapshot.workload_of(w.pod), Name(w.namespace, w.kind, w.name)} for w in found
    ]
    known, chosen = Names(source, (name for both in aliases for name in both)), set()
    for wanted in known.expand(parse_names(names)):
        if wanted.kind == "Pod":
            raise BadInput(f"{wanted.name!r} is not a workload, such as deploy/web or sts/db")
        if (name := known.locate(wanted)) is None:
            raise BadInput(f"{source.not_found(wanted)}, or it has no bound pods")
        chosen.add(name)
    return [workload for workload, both in zip(found, aliases, strict=True) if both & chosen]
