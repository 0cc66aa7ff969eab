"""Tries remedies for an uneven workload in the simulator, the mildest first, until one works.

A remedy has up to three parts: a change to nodes, a change to the pod template, and a way to have
pods made again. It works if the workload ends even, with no fewer pods running than before, and
preempts nobody.
"""

import shlex
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from spread_scheduler.manifests import workload_api
from spread_scheduler.manifests.snapshot import Name, Snapshot
from spread_scheduler.model.node import HOST_LABEL, Node
from spread_scheduler.model.pod import SPREAD_OVER, SPREAD_SELECTORS, Pod
from spread_scheduler.model.selectors import NODE_NAME
from spread_scheduler.model.settings import Settings
from spread_scheduler.priorities.preferences import preference_of
from spread_scheduler.reporting.replica_groups import GROUP, TiedWorkload
from spread_scheduler.scheduling.admission import admitted, is_given_by_its_namespace
from spread_scheduler.simulation.api_server import DOWN_TAINTS, is_down
from spread_scheduler.simulation.controllers import Controllers
from spread_scheduler.spread.moves import surplus
from spread_scheduler.spread.wishes import Wishes
from spread_scheduler.spread.workloads import Workload

MAX_DELETIONS = 20
MAX_NEW_NODES = 20  # in one domain
_NODES_A_DECISION = 50  # a change of nodes costs about one decision for this many of them
_CORDON = "node.kubernetes.io/unschedulable"


class Remedy(NamedTuple):
    words: str
    command: str  # among the words, if they have one
    changes_nodes: bool


class _NodeChange(NamedTuple):
    words: str
    nodes: list[Node]


class _TemplateChange(NamedTuple):
    words: str
    edit: Callable[[Pod], Pod]


class Remedies:
    def __init__(self, snapshot: Snapshot, settings: Settings, decisions: int) -> None:
        self._snapshot, self._settings = snapshot, settings
        self._decisions_left = decisions

    @property
    def exhausted(self) -> bool:
        return self._decisions_left <= 0

    def find(self, workload: Workload, key: str) -> Remedy | None:
        ways = _Trial.restart, _Trial.delete_surplus
        changes = list(_node_changes(workload, key)), list(_template_changes(workload, key))
        for nodes, template, way in product(*changes, ways):
            if self.exhausted:
                break
            with self._snapshot.trial():
                trial = _Trial(self._snapshot, self._settings, workload, key, template)
                for node in nodes.nodes:
                    self._snapshot.set_node(node.name, node)
                words = way(trial)
                is_harmless = words is not None and not trial.has_preempted
                worked = is_harmless and trial.is_even(len(workload.pods))
            self._decisions_left -= trial.controllers.server.decisions + 1
            self._decisions_left -= (
                bool(nodes.nodes) * len(workload.cluster.nodes) // _NODES_A_DECISION
            )
            if worked:
                steps = filter(None, (nodes.words, template.words, words))
                return Remedy(" ".join(steps), trial.command, changes_nodes=bool(nodes.nodes))
        return None


def _template_changes(workload: Workload, key: str) -> Iterator[_TemplateChange]:
    pod, ours = workload.pod, workload.settings.scheduler_name
    words = []
    if loose := pod.spread_selectors in ("any", "none"):
        words.append(f"Remove its annotation {SPREAD_SELECTORS}: {pod.spread_selectors}.")
    is_given = is_given_by_its_namespace(pod, workload.cluster, workload.settings)
    if not (is_given or pod.is_for(workload.settings)):
        words.append(f"Set schedulerName: {ours} in its pod template.")

    def edit(pod: Pod) -> Pod:
        pod = admitted(pod, workload.cluster, workload.settings)
        template = replace(pod.template, scheduler_name=ours)
        selectors = None if loose else pod.spread_selectors
        return replace(pod, template=template, spread_selectors=selectors)

    yield _TemplateChange(" ".join(words), edit)

    keys = [level.key for level in workload.levels if level.width]
    if key not in keys:
        why, keys = (
            f"It is not spread over {key}",
            [*filter(HOST_LABEL.__ne__, keys), key, HOST_LABEL],
        )
    elif not workload.spreads_first:
        why = _what_outranks(workload, key)
    else:
        return
    value = ",".join(dict.fromkeys(keys))
    words.append(f'{why}; annotate its pod template with {SPREAD_OVER}: "{value}".')
    yield _TemplateChange(" ".join(words), lambda pod: replace(edit(pod), spread_over=value))


def _what_outranks(workload: Workload, key: str) -> str:
    wishes = Wishes(workload)
    own = [wish.level.noun for wish in wishes.spreading if wish.level.key != key]
    if own and not (wishes.has_preferences or wishes.soft_taints.any()):
        return f"Its own constraint or anti-affinity by {own[0]} comes first"
    return "Its preferences, or PreferNoSchedule taints, outrank spreading"


def _node_changes(workload: Workload, key: str) -> Iterator[_NodeChange]:
    yield _NodeChange("", [])
    table, level = workload.cluster.nodes, workload.level(key)
    spread, eligible = workload.spread(level), workload.eligible_nodes(level)
    short = spread.short_domains()
    rows = np.flatnonzero(eligible & np.isin(level.domains, short))
    out = rows[(table.cordoned | table.where("down", is_down))[rows]]
    if nodes := [table.by_name[table.name(row)] for row in out]:
        verb = "Bring back" if any(map(is_down, nodes)) else "Uncordon"
        more = f" and {len(nodes) - 1:,} more there" if len(nodes) > 1 else ""
        yield _NodeChange(f"{verb} {nodes[0].name}{more} first.", list(map(_in_service, nodes)))
    if level.is_host or not 0 < len(short) <= MAX_NEW_NODES:
        return

    # A new node has the labels of one in its domain, and the size of one that runs the pod.
    model = table.by_name[workload.pod.node_name]
    domains, first = np.unique(level.domains[rows], return_index=True)
    likes = [table.by_name[table.name(row)] for row in rows[first]]
    if level.shares:  # a value keeps its share when all its nodes have gone
        absent = [level.name(each) for each in short if each not in domains]
        likes += [_labelled(model, level.key, value) for value in absent]
        domains = np.array(short)
    places = " and ".join(sorted(map(level.name, domains)))
    # A rollout needs room for one pod more than its end does.
    lacking = max((spread.wanted - spread.held).values()) + 1
    for number in dict.fromkeys([1, 2, min(lacking, MAX_NEW_NODES)]):
        added = [
            _another(like, model.allocatable, index) for like in likes for index in range(number)
        ]
        how_many = "a node" if number == 1 else f"{number} nodes"
        where = f"{'each of ' * (len(domains) > 1)}{level.noun} {places}"
        yield _NodeChange(
            f"Add room first: {how_many} of the size of {model.name} in {where}.", added
        )


def _kubectl(verb: str, namespace: str, name: str) -> str:
    """Whatever the name, it stays one word in a shell, and is no flag."""
    return f"kubectl {verb} {shlex.join(['-n', namespace, *['--'] * name.startswith('-'), name])}"


def _in_service(node: Node) -> Node:
    taints = tuple(taint for taint in node.taints if taint.key not in (*DOWN_TAINTS, _CORDON))
    return replace(node, cordoned=False, taints=taints)


def _labelled(node: Node, key: str, value: str) -> Node:
    return replace(node, name=f"{node.name}+{value}", labels={**node.labels, key: value})


def _another(node: Node, allocatable: dict[str, int], index: int) -> Node:
    name = f"{node.name}+{index}"
    labels = {**node.labels, NODE_NAME: name, HOST_LABEL: name}
    return replace(_in_service(node), name=name, labels=labels, allocatable=allocatable)


class _Trial:
    """Each way returns the words for what it did, or None if it does not apply."""

    def __init__(
        self,
        snapshot: Snapshot,
        settings: Settings,
        workload: Workload,
        key: str,
        change: _TemplateChange,
    ) -> None:
        self._snapshot, self._settings, self._pod = snapshot, settings, workload.pod
        self._key, self._change = key, change
        self._owners = dict.fromkeys(map(snapshot.workload_of, workload.pods))
        self._label_sets = {pod.label_set for pod in workload.pods}
        self._name = snapshot.workload_of(workload.pod)
        if workload.kind == GROUP:
            self._name = Name(workload.namespace, workload.kind, workload.name)
        self.controllers = Controllers(snapshot, settings)
        self.command = ""
        self._waiting_anyway = {pod.key for pod in snapshot.cluster.pending.values()}
        controller = snapshot.controllers.get(self._name)
        self._spec = controller.spec if controller else workload_api.ControllerSpec()

    def _pods(self) -> list[Pod]:
        """A Group is never rolled out as one, so its pods keep their labels."""
        pods = (pod for owner in self._owners for pod in self._snapshot.pods_of(owner))
        return [p for p in pods if self._name.kind != GROUP or p.label_set in self._label_sets]

    def _workload(self) -> Workload | None:
        cluster = self._snapshot.cluster
        pods = [pod for pod in self._pods() if pod.node_name in cluster.nodes.by_name]
        if pods and self._name.kind == GROUP:
            return TiedWorkload(self._name, pods, cluster, self._settings)
        return Workload(pods, cluster, self._settings) if pods else None

    def is_even(self, replicas: int) -> bool:
        workload = self._workload()
        if self.controllers.stuck or not workload or len(workload.pods) < replicas:
            return False
        return workload.spread(workload.level(self._key)).is_even

    @property
    def has_preempted(self) -> bool:
        return any(r.by and r.by not in self._waiting_anyway for r in self.controllers.removed)

    def restart(self) -> str | None:
        """A change of the template starts a rollout by itself."""
        name, spec, controllers = self._name, self._spec, self.controllers
        replicas, pods = controllers.replicas, self._pods()
        revised = partial(replicas.revised, revision=replicas.revision())

        def successor(pod: Pod) -> Pod:
            return replicas.like(revised(self._change.edit(pod)))

        if name.kind == "Deployment" and not spec.paused:
            model = revised(self._change.edit(self._pod))
            controllers.roll_deployment(name, spec.strategy, model, len(pods))
        elif name.kind == "StatefulSet" and spec.update_strategy.type != "OnDelete":
            controllers.roll_stateful_set(name, spec, pods, successor)
            controllers.settle()
        elif self._change.words and name.kind != "Deployment":
            for pod in pods:
                controllers.remove(pod, "Updated")
                controllers.server.create(replicas.like(self._change.edit(pod)))
                controllers.settle()
            return "Then delete its pods, one at a time."
        else:
            return None
        if self._change.words:
            return ""
        self.command = _kubectl(
            "rollout restart", name.namespace, f"{name.kind.lower()}/{name.name}"
        )
        return f"Run: {self.command}"

    def delete_surplus(self) -> str | None:
        """One pod at a time from the fullest domain, for as long as that helps."""
        if self._change.words and (self.restart() is None or self.controllers.stuck):
            return None
        self.controllers.settle()
        deleted: list[Pod] = []
        imbalance = None
        while (workload := self._workload()) and len(deleted) <= MAX_DELETIONS:
            spread = workload.spread(workload.level(self._key))
            if spread.is_even:
                return self._deletion_words(deleted, spread.level.noun) if deleted else None
            before, imbalance = imbalance, spread.excess.total()
            if before is not None and imbalance >= before:
                break
            deleted.append(surplus(workload, [spread], preference_of(workload))[0])
            self.controllers.evict(deleted[-1], "Updated")
            self.controllers.settle()
        return None

    def _deletion_words(self, pods: list[Pod], noun: str) -> str:
        if self._change.words:  # the pods of that rollout have no names yet
            return (
                f"Its rollout will end uneven; then delete {len(pods)} of its pods, one at a time, "
                f"each from the fullest {noun}."
            )
        first, *rest = (pod.name for pod in pods)
        self.command = _kubectl("delete pod", self._name.namespace, first)
        others = ", ".join(map(shlex.quote, rest))
        then = f" and, each time that all are Ready again, the same for {others}"
        return f"Run: {self.command}{then * bool(rest)}"
