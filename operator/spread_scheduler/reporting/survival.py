"""Fails each domain in turn in the simulator, and finds the replicas that do not come back."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.manifests.snapshot import Snapshot
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.reporting.failure_domains import NO_DOMAIN, FailureDomains
from spread_scheduler.reporting.replica_groups import ReplicaGroup, keeps_identity
from spread_scheduler.reporting.verdicts import Judgement, Need, Stranded
from spread_scheduler.simulation.changes import finish_deletions
from spread_scheduler.simulation.controllers import Controllers
from spread_scheduler.simulation.outage import fail_nodes

MAX_DOMAINS = 1000


def simulate_outages(
    judgements: list[Judgement],
    snapshot: Snapshot,
    settings: Settings,
    domains: FailureDomains,
    progress: Callable[[str], None],
) -> list[Judgement]:
    """The same judgements, with what each loss strands and preempts. Uses the snapshot up."""
    failing = _worth_failing(judgements, domains)
    finish_deletions(snapshot)
    outages = _Outages(snapshot, settings, judgements, domains)
    outages.settle()
    for domain in failing:
        progress(f"Failing {domains.level.noun} {domain}")
        with snapshot.trial():
            outages.fail(domain, domains.nodes[domain])
    return list(map(outages.added_to, judgements))


def _without_surplus(found: dict[str, Stranded], group: ReplicaGroup) -> dict[str, Stranded]:
    """In a rollout there are more pods than are wanted, and those need no room."""
    surplus = max(len(group.pods) - group.wanted, 0)
    return {
        domain: Stranded(
            pods := each.no_room[surplus:], each.why_no_room * bool(pods), each.not_replaced
        )
        for domain, each in found.items()
    }


def _worth_failing(judgements: list[Judgement], domains: FailureDomains) -> list[str]:
    if len(domains.up) <= MAX_DOMAINS:
        return sorted(domains.up)
    used = {domains.of_node.get(pod.node_name) for each in judgements for pod in each.group.pods}
    occupied = sorted(domain for domain in domains.up if domain in used)
    if len(occupied) > MAX_DOMAINS:
        raise BadInput(
            f"the workloads run in {len(occupied):,} domains of {domains.level.key}, and the limit "
            f"is {MAX_DOMAINS:,}; select fewer with -n, -l or names"
        )
    return occupied


def _waits_for_its_volume(pod: Pod, reachable: set[tuple[str, tuple[str, ...]]]) -> bool:
    """A database's member stays with its data, whichever operator owns it. No room would help."""
    mounts = pod.mounts
    if mounts is None or (pod.namespace, mounts.claims) in reachable:
        return False
    return keeps_identity(pod) and len(mounts.claims) > len(mounts.ephemeral)


class _Outages:
    def __init__(
        self,
        snapshot: Snapshot,
        settings: Settings,
        judgements: list[Judgement],
        domains: FailureDomains,
    ) -> None:
        self._snapshot, self._settings = snapshot, settings
        # A replacement has the labels and the owner of the pod that it replaces.
        self._of = {pod.label_set: each for each in judgements for pod in each.group.pods}
        self._domains, self._down = domains, domains.down_nodes
        self.stranded: dict[Judgement, dict[str, Stranded]] = defaultdict(dict)  # by domain
        self._preempting = defaultdict[str, set[str]](set)  # by uid, the losses that it follows
        self._needs: dict[int, Need] = {}  # by id, since many workloads may share a budget's

    def added_to(self, each: Judgement) -> Judgement:
        for need in each.needs:
            if id(need) not in self._needs:
                self._needs[id(need)] = need._replace(preempted=self._preempted(need.ready))
        return replace(
            each,
            needs=[self._needs[id(need)] for need in each.needs],
            stranded=_without_surplus(self.stranded[each], each.group),
            preempted=self._preempted(each.group.ready),
        )

    def _preempted(self, pods: list[Pod]) -> Counter[str]:
        return Counter(domain for pod in pods for domain in self._preempting.get(pod.uid, ()))

    def settle(self) -> None:
        """Waiting pods take their room, and so do the replacements for nodes that are down. What
        is stranded or preempted by then adds to every outage."""
        snapshot = self._snapshot
        controllers = Controllers(snapshot, self._settings)
        controllers.settle()
        self._count(NO_DOMAIN, controllers, [], [])
        self._drop_waiting_pods()
        if self._down:
            stuck = [p for n in self._down for p in snapshot.cluster.pods_on(n) if p.terminating]
            self._fail(NO_DOMAIN, sorted(self._down), list(filter(keeps_identity, stuck)))
            self._drop_waiting_pods()

    def fail(self, domain: str, nodes: list[str]) -> None:
        self._fail(domain, [node for node in nodes if node not in self._down], [])

    def _fail(self, domain: str, nodes: list[str], stuck: list[Pod]) -> None:
        controllers = Controllers(self._snapshot, self._settings)
        outage = fail_nodes(self._snapshot, controllers, nodes)
        bare = (r.pod for r in controllers.removed if r.pod.label_set.owner is None)
        staying = [*stuck, *bare, *outage.not_evicted, *controllers.abandoned]
        self._count(domain, controllers, staying, outage.bound_in_vain)

    def _drop_waiting_pods(self) -> None:
        self._snapshot.sink = self._snapshot.handlers
        for pod in list(self._snapshot.cluster.pending.values()):
            self._snapshot.drop_pod(pod)

    def _count(
        self, domain: str, controllers: Controllers, staying: list[Pod], in_vain: list[Pod]
    ) -> None:
        waiting = [pod for pod in self._snapshot.cluster.pending.values() if pod.schedulable]
        unplaced = [*waiting, *in_vain]
        is_an_outage = bool(domain or self._down)
        # A victim's volume is within reach, and what it lacks is room.
        victims = [r.pod for r in controllers.removed if r.by]
        reachable = {(pod.namespace, pod.mounts.claims) for pod in victims if pod.mounts}
        tied = {
            pod.uid: pod
            for pod in unplaced
            if is_an_outage and _waits_for_its_volume(pod, reachable)
        }
        for pod in victims:
            losses = {domain} if domain else {NO_DOMAIN, *self._domains.nodes}
            self._preempting[pod.uid] |= losses - {self._domains.of_node[pod.node_name]}
        not_replaced = self._by_workload([*staying, *tied.values()])
        no_room = self._by_workload(pod for pod in unplaced if pod.uid not in tied)
        for each in no_room.keys() | not_replaced.keys():
            before, pods = self.stranded[each].get(NO_DOMAIN, Stranded()), no_room.get(each, [])
            self.stranded[each][domain] = Stranded(
                (*before.no_room, *pods),
                controllers.server.messages.get(pods[0].uid, "") if pods else before.why_no_room,
                before.not_replaced + len(not_replaced.get(each, ())),
            )

    def _by_workload(self, pods: Iterable[Pod]) -> dict[Judgement, list[Pod]]:
        found = defaultdict(list)
        for pod in pods:
            if each := self._of.get(pod.label_set):
                found[each].append(pod)
        return found
