"""What would happen if: the changes are made in a fixed order, each settling before the next."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from msgspec.structs import replace

from spread_scheduler.manifests import workload_api
from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.manifests.loading import admit, in_order
from spread_scheduler.manifests.reader import Manifest, blaming
from spread_scheduler.manifests.snapshot import Name, Snapshot
from spread_scheduler.model import api
from spread_scheduler.model.pod import Pod, parse_pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.warnings import PodWarning
from spread_scheduler.simulation.api_server import is_down
from spread_scheduler.simulation.controllers import Controllers, Removal, is_pinned
from spread_scheduler.simulation.drains import Surge, cordon, surge
from spread_scheduler.simulation.outage import Outage, fail_nodes
from spread_scheduler.simulation.rebalancing import rebalance
from spread_scheduler.simulation.spreads import BeforeAndAfter, spreads_of
from spread_scheduler.spread.workloads import PINNED_OWNERS

GATED = "Scheduling is blocked due to non-empty scheduling gates"


@dataclass
class Changes:
    apply: list[Manifest] = field(default_factory=list)
    scale: list[tuple[Name, int]] = field(default_factory=list)
    restart: list[Name] = field(default_factory=list)
    cordon: list[str] = field(default_factory=list)  # names, or labels as KEY=VALUE
    drain: list[str] = field(default_factory=list)
    lose_zone: list[str] = field(default_factory=list)
    fail_zone: list[str] = field(default_factory=list)
    rebalance: bool = False


@dataclass
class Outcome:
    workloads: dict[Name, BeforeAndAfter]  # those that were touched
    placed: list[Pod]
    removed: list[Removal]  # of the pods that were there before
    pending: list[tuple[Pod, str]]
    notes: list[str]
    unchanged: dict[
        Name, BeforeAndAfter
    ]  # the workloads that a change named, and left as they were
    left_uneven: dict[Name, str]  # by rebalancing, and why
    surges: list[Surge]  # one for each pod on a node of `cordon`


def simulate(snapshot: Snapshot, settings: Settings, changes: Changes, key: str = "") -> Outcome:
    """Uses the snapshot up. `key` is a level to count on, besides each workload's own."""
    return _Simulation(snapshot, settings).run(changes, key)


def finish_deletions(snapshot: Snapshot) -> None:
    """Terminating pods go. On a node that is down they stay, and no pod there is Ready."""
    nodes = snapshot.cluster.nodes.by_name
    down = {name for name, node in nodes.items() if is_down(node)}
    for pod in [pod for pod in snapshot.pods() if pod.terminating or pod.node_name in down]:
        if pod.node_name in down:
            snapshot.put_pod(replace(pod, ready=False))
        else:
            snapshot.drop_pod(pod)


class _Simulation:
    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        self._snapshot, self._cluster = snapshot, snapshot.cluster
        finish_deletions(snapshot)
        self._notes: list[str] = []
        # Their ReplicaSets count them no longer, and have replaced them.
        if detached := [pod for pod in snapshot.pods() if pod.detached]:
            for pod in detached:
                snapshot.drop_pod(pod)
            keys = _some([pod.key for pod in detached])
            self._notes.append(f"Detached for a move, and taken to be gone: {keys}.")
        self._settings = settings
        self._controllers = Controllers(snapshot, settings)
        self._server = self._controllers.server

    def run(self, changes: Changes, key: str) -> Outcome:
        snapshot, controllers = self._snapshot, self._controllers
        not_started = snapshot.owners.not_started()
        if not_started and changes != Changes():
            self._sync(dict.fromkeys(not_started, False))
            not_started = []
            snapshot.budgets.fill_in_statuses()
            self._notes.append(
                "Workloads with no pods in the files were started before the change."
            )
        before = spreads_of(snapshot, self._settings, key)
        earlier = {pod.uid: pod for pod in snapshot.pods()}

        applied = dict.fromkeys(not_started, False) | self._apply(changes.apply)
        self._sync(applied)
        for name, replicas in changes.scale:
            controller = snapshot.controllers[name]
            spec = replace(controller.spec, replicas=replicas, parallelism=replicas)
            snapshot.controllers[name] = replace(controller, spec=spec)
        self._sync({name: False for name, _ in changes.scale})
        self._sync(dict.fromkeys(changes.restart, True))
        surging = cordon(snapshot, self._nodes_named("--cordon", changes.cordon))
        evicted = cordon(snapshot, self._nodes_named("--drain", changes.drain))
        surges = surge(surging, snapshot, controllers, self._settings)
        self._evict([*evicted, *(each.pod for each in surges if each.obstacle)])
        lost = self._nodes_in("--lose-zone", changes.lose_zone)
        failing = self._nodes_in("--fail-zone", changes.fail_zone)
        self._lose(lost)
        failed = {name: None for name in failing if name in self._cluster.nodes.by_name}
        outage = fail_nodes(snapshot, controllers, failed) if failed else Outage()
        uneven = rebalance(snapshot, controllers, self._settings) if changes.rebalance else {}

        placed = [
            pod
            for pod in self._cluster.placed.values()
            if (pod.uid not in earlier or not earlier[pod.uid].node_name)
            and pod.node_name in self._cluster.nodes.by_name
            and pod.node_name not in failed
        ]
        removed = [removal for removal in controllers.removed if removal.pod.uid in earlier]
        pending = self._pending(outage)
        moved = [
            *placed,
            *outage.hit,
            *(r.pod for r in removed),
            *(p for p, _ in pending if p.uid not in earlier),
        ]
        touched = set(map(snapshot.workload_of, moved))
        named = {*applied, *uneven, *changes.restart, *(name for name, _ in changes.scale)}
        after = spreads_of(snapshot, self._settings, key, failed)

        def compared(names: set[Name]) -> dict[Name, BeforeAndAfter]:
            return {
                name: BeforeAndAfter(before.get(name), after.get(name))
                for name in sorted(names)
                if name.kind not in ("", *PINNED_OWNERS)
            }

        return Outcome(
            workloads=compared(touched),
            placed=placed,
            removed=removed,
            pending=pending,
            notes=self._notes + self._caveats([*placed, *(pod for pod, _ in pending)]),
            unchanged=compared(named - touched),
            left_uneven=uneven,
            surges=surges,
        )

    def _sync(self, rolls_out: dict[Name, bool]) -> None:
        for name in sorted(rolls_out, key=lambda name: name.kind != "DaemonSet"):
            self._controllers.sync(name, rolls_out[name])
        self._controllers.settle()

    def _apply(self, manifests: list[Manifest]) -> dict[Name, bool]:
        """Returns the workloads that are new or changed, and whether each rolls out."""
        snapshot, known_nodes = self._snapshot, set(self._cluster.nodes.by_name)
        changed: dict[Name, tuple[workload_api.Controller | None, workload_api.Controller]] = {}
        pods = {pod.key: pod for pod in snapshot.pods()}
        for manifest in in_order(manifests):
            with blaming(f"{manifest.source}: {manifest.label}"):
                obj = admit(snapshot, manifest)
                name = Name.of(obj)
                key = f"{name.namespace}/{name.name}"
                if isinstance(obj, api.Pod):
                    if key in pods:
                        self._controllers.remove(pods[key], "Updated")
                    self._server.create(parse_pod(obj))
                elif isinstance(obj, workload_api.Controller):
                    old = snapshot.controllers.get(name)
                    snapshot.add(_updated(old, obj) if old else obj)
                    # A Job that has run does not run again.
                    if name in snapshot.controllers and not (old and name.kind == "Job"):
                        changed[name] = old, obj
                elif isinstance(obj, api.Node) and name.name in known_nodes:
                    self._update_node(obj)
                elif not self._is_storage_in_use(name):
                    snapshot.add(obj)
        if any(isinstance(each.obj, api.PodDisruptionBudget) for each in manifests):
            snapshot.budgets.fill_in_statuses()
        if added := sorted(self._cluster.nodes.by_name.keys() - known_nodes):
            for name, controller in snapshot.controllers.items():
                if name.kind == "DaemonSet" and name not in changed:
                    self._controllers.start_daemons(controller, added)
        differ = self._controllers.replicas.differ
        return {name: old is not None and differ(old, new) for name, (old, new) in changed.items()}

    def _is_storage_in_use(self, name: Name) -> bool:
        """Applying a claim or a volume again does not undo its binding."""
        storage = self._cluster.storage
        if name.kind == "PersistentVolume":
            return name.name in storage.volumes
        key = f"{name.namespace}/{name.name}"
        return name.kind == "PersistentVolumeClaim" and key in storage.claims

    def _update_node(self, obj: api.Node) -> None:
        """As with `kubectl apply`, what the manifest leaves out stays."""
        name, nodes = obj.metadata.name, self._cluster.nodes.by_name
        old = nodes[name]
        labels = {key: value for key, value in old.labels.items() if not key.startswith(":")}
        metadata = replace(obj.metadata, labels=labels | obj.metadata.labels)
        self._snapshot.add(replace(obj, metadata=metadata))
        new = nodes[name]
        merged = replace(
            new,
            taints=new.taints or old.taints,
            allocatable=old.allocatable | new.allocatable,
            images=old.images,
        )
        self._snapshot.set_node(name, merged)

    def _nodes_named(self, flag: str, given: list[str]) -> list[str]:
        nodes, names = self._cluster.nodes.by_name, []
        for text in given:
            key, is_a_label, value = text.partition("=")
            found = [text] if text in nodes else []
            if is_a_label:
                found = [name for name, node in nodes.items() if node.labels.get(key) == value]
            if not found:
                wanted = "with the label " * bool(is_a_label)
                raise BadInput(f"{flag}: there is no node {wanted}{text!r}")
            names += found
        return names

    def _evict(self, pods: list[Pod]) -> None:
        cluster = self._cluster
        evicted = [pod for pod in {p.uid: p for p in pods}.values() if pod.uid in cluster.placed]
        budgets = self._snapshot.budgets
        for key in sorted(budgets.count(evicted)):
            if not cluster.budget_status[key].disruptions_allowed:
                self._notes.append(
                    f"The PodDisruptionBudget {key} allows no disruption now, "
                    "so a real drain would wait for it."
                )
        if twice := sorted(pod.key for pod in evicted if len(budgets.covering(pod)) > 1):
            self._notes.append(
                f"More than one PodDisruptionBudget covers {_some(twice)}. "
                "The Eviction API refuses such a pod, so a real drain would fail."
            )
        for pod in sorted(evicted, key=lambda pod: pod.key):
            self._controllers.evict(pod, "Drained")
        self._controllers.settle()

    def _nodes_in(self, flag: str, given: list[str]) -> list[str]:
        nodes = self._cluster.nodes.by_name.values()
        zones = sorted({node.zone for node in nodes if node.zone})
        chosen = set()
        for zone in given:
            meant = [each for each in zones if zone in (each, each.rpartition("/")[2])]
            if len(meant) != 1:
                known = ", ".join(zones) or "none"
                raise BadInput(f"{flag}: {zone!r} does not name one zone; the zones are: {known}")
            chosen.add(meant[0])
        return [node.name for node in nodes if node.zone in chosen]

    def _lose(self, names: list[str]) -> None:
        if not names:
            return
        with self._snapshot.trial():
            in_outage = Controllers(self._snapshot, self._settings)
            outage = fail_nodes(self._snapshot, in_outage, names)
            missing = self._unbound(in_outage)
            missing.update(map(self._snapshot.workload_of, outage.not_evicted))
        missing.update(
            self._snapshot.workload_of(pod) for pod, _ in self._controllers.not_created()
        )
        for name in names:
            self._snapshot.set_node(name, None)
            for pod in list(self._cluster.pods_on(name)):
                gone = is_pinned(pod) or pod.terminating
                (self._controllers.remove if gone else self._controllers.evict)(pod, "ZoneLost")
        self._controllers.settle()
        here = self._unbound(self._controllers)
        if differ := sorted(name for name in missing | here if missing[name] != here[name]):
            self._notes.append(
                "In an outage the nodes are not deleted but stay, unreachable, and the answer "
                f"differs for {_some([f'{name.namespace}/{name.name}' for name in differ])}: "
                f"{missing.total():,} pods would not run, against {here.total():,} here. "
                "--fail-zone shows it."
            )

    def _unbound(self, controllers: Controllers) -> Counter[Name]:
        pods = [*self._cluster.pending.values(), *(pod for pod, _ in controllers.not_created())]
        return Counter(map(self._snapshot.workload_of, pods))

    def _pending(self, outage: Outage) -> list[tuple[Pod, str]]:
        messages = self._server.messages
        pending = [
            (pod, GATED if pod.gated else messages.get(pod.uid, ""))
            for pod in self._cluster.pending.values()
        ]
        pending += self._controllers.not_created()
        why = (
            "Not replaced: it stays on its unreachable node, unready, since it tolerates that "
            "without a time limit or no node is left."
        )
        pending += [(pod, why) for pod in outage.not_evicted]
        why = "Not running: it tolerates the taints of an unreachable node, and is bound to one."
        pending += [(pod, why) for pod in outage.bound_in_vain]
        return sorted(pending, key=lambda pair: pair[0].key)

    def _caveats(self, tried: list[Pod]) -> list[str]:
        server = self._server
        notes = [
            f"The rollout of {name.kind} {name.namespace}/{name.name} would not finish."
            for name in dict.fromkeys(self._controllers.stuck)
        ]
        warned: defaultdict[PodWarning, list[str]] = defaultdict(list)
        for pod in tried:
            for warning in server.bound.get(pod.uid, ()):
                warned[warning].append(pod.key)
        relaxed = []
        for (reason, note), keys in warned.items():
            if reason == "InvalidAnnotation":
                notes.append(f"{_some(keys)}: {note}")
            elif reason == "AntiAffinityRelaxed":
                relaxed += keys
        if relaxed:
            notes.append(
                f"{_some(relaxed)} would break some but not all required anti-affinity terms, "
                "which kube-scheduler would refuse."
            )
        if foreign := [pod for pod in tried if not server.is_ours(pod) and not is_pinned(pod)]:
            schedulers = ", ".join(sorted({pod.template.scheduler_name for pod in foreign}))
            notes.append(
                f"Pods of {schedulers} ({_some([pod.key for pod in foreign])}) were placed by "
                "this scheduler's rules. Their own may choose other nodes, and spread them less."
            )
        if server.guessed_claims:
            notes.append(
                f"The volumes of {_some(server.guessed_claims)} are provisioned before a node "
                "is chosen. They were taken to reach every node that their class allows."
            )
        return notes


def _some(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more"


def _updated(old: workload_api.Controller, new: workload_api.Controller) -> workload_api.Controller:
    """A manifest without `replicas` leaves the count as it is, for an autoscaler to set."""
    replicas = old.spec.replicas if new.spec.replicas is None else new.spec.replicas
    metadata = replace(new.metadata, uid=old.metadata.uid)
    return replace(new, metadata=metadata, spec=replace(new.spec, replicas=replicas))
