"""Where a command's cluster comes from: files, or an API server that is only ever read."""

import gc
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import msgspec

from spread_scheduler.cli import files
from spread_scheduler.cli.config import load_settings
from spread_scheduler.cli.options import Options
from spread_scheduler.cli.text import counted, printable, some, warn
from spread_scheduler.manifests import settings_map
from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.manifests.loading import load
from spread_scheduler.manifests.reader import FileReader, Manifest, PassedOver
from spread_scheduler.manifests.snapshot import Name, Snapshot
from spread_scheduler.manifests.targets import short_name
from spread_scheduler.model.kinds import OF_AUTOSCALERS, Kind
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.simulation.missing_storage import missing_storage

if TYPE_CHECKING:
    from spread_scheduler.cli.live import LiveCluster

Progress = Callable[[str], None]

_SCHEDULERS_ASKED = 10
_MANY_PODS = 10_000


class Names:
    """Finds the namespace of a name. Outside any scope, a name that is unique will do."""

    def __init__(self, source: "Source", known: Iterable[Name]) -> None:
        self._source = source
        self._namespaces: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for name in known:
            self._namespaces[name.kind, name.name].add(name.namespace)

    def locate(self, wanted: Name) -> Name | None:
        scope = wanted.namespace or self._source.scope
        found = self._namespaces.get((wanted.kind, wanted.name), set())
        if scope or self._source.namespace in found:
            found = found & {scope or self._source.namespace}
        if len(found) > 1:
            places = some(sorted(found))
            raise BadInput(f"{short_name(wanted)} is in several namespaces ({places}); give -n")
        return wanted._replace(namespace=min(found)) if found else None

    def expand(self, wanted: Iterable[Name]) -> Iterator[Name]:
        """A kind without a name stands for all of that kind in the scope."""
        for each in wanted:
            if each.name:
                yield each
                continue
            yield from sorted(
                Name(namespace, kind, name)
                for (kind, name), namespaces in self._namespaces.items()
                for namespace in namespaces
                if kind == each.kind and self._source.scope in ("", namespace)
            )


class Source:
    def __init__(self, options: Options, progress: Progress, live: "LiveCluster | None") -> None:
        self.snapshot = Snapshot()
        self.snapshot.cluster.failures.now = time.time()
        self.progress = progress
        self.passed_over = PassedOver()
        self.remarks: list[str] = []  # for standard error, once there is an answer
        self.gap = ""  # why no gate may pass, if so much is missing
        self.objects_read = 0  # from files
        self._config_maps: dict[Name, settings_map.ConfigMap] = {}  # from files
        self._options, self._live = options, live
        self._given = load_settings(options.config)
        self._lease_namespaces: dict[str, str] = {}  # by scheduler name
        self.settings_used: dict[str, Any] = {}  # for JSON
        self.namespace = options.namespace or (live.namespace if live else "default")
        everywhere = options.all_namespaces or not (live or options.namespace)
        self.scope = "" if everywhere else self.namespace  # empty for all namespaces
        if not live:
            load(self.snapshot, self.manifests(options.filename), self.passed_over.repeats)

    def need(self, kinds: Iterable[Kind], namespace: str = "", optional: bool = False) -> bool:
        """Files have been read whole already. False if an optional kind may not be read."""
        if not (live := self._live):
            return True
        read = [live.read(k, namespace, self.snapshot, self.progress, optional) for k in kinds]
        return all(read)

    def manifests(self, given: Sequence[str]) -> Iterator[Manifest]:
        seen = 0
        for name in files.split(given):
            for file in files.files(name, self._options.recursive, self.passed_over):
                self.progress(f"Reading {file.name}")
                reader = FileReader(file.name, self.namespace, self.passed_over, file.in_bundle)
                for manifest in reader.read(file.chunks):
                    if (seen := seen + 1) % 10_000 == 0:
                        self.progress(f"Reading {file.name}: {seen:,} objects")
                    if isinstance(manifest.obj, settings_map.ConfigMap):
                        self._config_maps[Name.of(manifest.obj)] = manifest.obj
                    else:
                        yield manifest
            if name in self.passed_over.empty[-1:]:
                self.gap = f"{name} is empty"
        self.objects_read += seen
        if given and not seen:
            nothing = f"{', '.join(given)}: no object that bears on scheduling."
            raise BadInput(" ".join([nothing, *files.remarks(self.passed_over)]))

    def check_nodes(self, namespace: str = "", more: Collection[str] = ()) -> None:
        """Refuses pods without nodes, and says how many pods are on nodes that are missing.

        `more` are the nodes that will be added.
        """
        cluster = self.snapshot.cluster
        pods = [pod for pod in cluster.placed.values() if namespace in ("", pod.namespace)]
        known = cluster.nodes.by_name.keys() | more
        if not known and (pods or not self._live):
            what = "there are pods but no nodes" if pods else "there are no nodes in the files"
            kinds = sorted(self.passed_over.kinds)
            others = f"; passed over: {some(kinds)}" if kinds else ""
            raise BadInput(f"{what}; dump both: kubectl get nodes,pods -A -o json{others}")
        strays = sum(pod.node_name not in known for pod in pods)
        if 2 * strays > len(pods):
            self.gap = f"most pods, {strays:,} of {len(pods):,}, are on nodes that are not known"
            self.remarks.append(f"Warning: {self.gap}. The answer leaves them out.")
        elif strays:
            self.remarks.append(
                f"Passed over {counted(strays, 'pod')} on nodes that are not known."
            )

    def settings(self, pods: Iterable[Pod]) -> Settings:
        """Those of --config, or else of the chart's release that most of these pods name."""
        settings, origin = self._given, "the defaults; --config gives others"
        if self._options.config:
            origin = str(self._options.config)
            origin += ", which changes no default" * (settings == Settings())
        elif self._live or self._config_maps:
            settings, origin = self._charts_settings(pods)
        self.settings_used = {"from": origin, "values": msgspec.to_builtins(settings)}
        if not self._options.output:
            self.remarks.append(f"Settings: {origin}.")
        self._read_autoscalers(settings.scheduler_name)
        return settings

    def _read_autoscalers(self, name: str) -> None:
        """Like the settings, they tell which zones there are. Nobody needs the permission."""
        if self._live:
            from spread_scheduler.cli.installation import emptied_zones
            from spread_scheduler.cli.live import Unreadable

            self.need(OF_AUTOSCALERS)
            with suppress(Unreadable):
                last = emptied_zones(self._live, name, self._lease_namespaces.get(name, ""))
                self.snapshot.cluster.nodes.offers.recall(last)

    def _charts_settings(self, pods: Iterable[Pod]) -> tuple[Settings, str]:
        """A ConfigMap in the files comes before the cluster's, which it would replace."""
        found, trouble = settings_map.installations(self._config_maps.values())
        whose = "those in the files"
        if self._live and not (found or trouble):
            from spread_scheduler.cli.installation import installations

            (found, trouble), whose = installations(self._live), "the running scheduler's"
        if not found:
            return self._given, f"the defaults, since {trouble or 'the chart is not installed'}"
        self._lease_namespaces = {i.settings.scheduler_name: i.namespace for i in reversed(found)}
        named = Counter(pod.template.scheduler_name for pod in pods)
        chosen = max(found, key=lambda each: named[each.settings.scheduler_name])
        origin = f"{whose}, from the ConfigMap {chosen.namespace}/{chosen.name}"
        if others := [f"{each.namespace}/{each.name}" for each in found if each is not chosen]:
            origin += f", and not {some(others)}"
        return chosen.settings, f"{origin}; {trouble}" if trouble else origin

    def missing_leaders(self, pods: Iterable[Pod]) -> dict[str, str]:
        """For those of these pods' schedulers that have no leader, sentences that say so."""
        if not self._live:
            return {}
        from spread_scheduler.cli.installation import missing_leader
        from spread_scheduler.cli.live import Unreadable

        missing = {}
        named = Counter(pod.template.scheduler_name for pod in pods)
        for name, _ in named.most_common(_SCHEDULERS_ASKED):
            try:
                missing[name] = missing_leader(
                    self._live, name, self._lease_namespaces.get(name, "")
                )
            except Unreadable as error:
                self.remarks.append(
                    f"Warning: could not tell whether {name} has a leader ({error})."
                )
        return missing

    def unreachable_webhooks(self, settings: Settings) -> dict[str, str]:
        """By scheduler, the likely cause. A user who may not read Leases is told of none."""
        if not self._live:
            return {}
        from spread_scheduler.cli.installation import webhook_trouble
        from spread_scheduler.cli.live import Unreadable

        found = {}
        for name, namespace in ({settings.scheduler_name: ""} | self._lease_namespaces).items():
            with suppress(Unreadable):
                if cause := webhook_trouble(self._live, name, namespace):
                    found[name] = cause
        return found

    def missing_storage(self, unplaced: Iterable[Pod]) -> list[str]:
        """Sentences on the claims of these pods that wait for an object which is not there."""
        hint = "" if self._live else " If the cluster has one, dump pvc,pv,storageclasses too."
        causes = missing_storage(unplaced, self.snapshot.cluster.storage)
        return [f"No volume for {some(keys)}: {why}.{hint}" for why, keys in causes.items()]

    def not_found(self, wanted: Name) -> BadInput:
        scope = wanted.namespace or self.scope
        where = f"the namespace {scope}" if scope else "any namespace"
        hint = "" if self._live else " of the files"
        return BadInput(f"there is no {wanted.kind} {wanted.name!r} in {where}{hint}")


@contextmanager
def _progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield lambda doing: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("", spinner="line") as status:
        yield lambda doing: status.update(Text(printable(doing)))


@contextmanager
def opened(options: Options) -> Iterator[Source]:
    """Progress shows on a terminal until the block ends, so print afterwards."""
    with ExitStack() as stack:
        # Nearly all that is built stays, and frequent collections would double the time.
        stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(500_000)
        live = None
        if not options.filename:
            from spread_scheduler.cli.live import connected

            live = stack.enter_context(connected(options.kubeconfig, options.context))
        source = Source(options, stack.enter_context(_progress()), live)
        try:
            yield source
        except BadInput as error:
            empty = source.passed_over.empty  # which may well be the cause
            if empty and some(empty) not in str(error):
                raise BadInput(f"{error}; empty: {some(empty)}") from None
            raise
        if len(source.snapshot.cluster.placed) > _MANY_PODS:
            gc.freeze()  # or each collection until the exit walks them all
    if source.passed_over.total > source.objects_read:
        read = counted(source.objects_read, "object")
        source.remarks.insert(0, f"Most of the input was passed over; the answer rests on {read}.")
    for remark in (*files.remarks(source.passed_over), *source.remarks):
        warn(remark)
