"""A StatefulSet's removal order is its ordinals. It cannot be repaired, so placement must suit it.

A pod can arrive before lower ordinals do: in a Parallel StatefulSet, and in every rolling update,
which replaces the pods from the top down. Missing lower ordinals get provisional nodes first,
by its wishes and then by the levels.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import count

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers, Rows
from spread_scheduler.model import api
from spread_scheduler.model.revision import REVISION_HASH
from spread_scheduler.spread.evenness import Eligible, LevelSpread
from spread_scheduler.spread.foresight import Foresight, is_foreseeable
from spread_scheduler.spread.group import SpreadGroup
from spread_scheduler.spread.levels import Level
from spread_scheduler.spread.order import (
    LARGEST_ORDERED,
    alternatives,
    disorder,
    lowest,
    needs_a_pod,
)
from spread_scheduler.spread.wishes import Wishes

_FEW_OUTDATED = 20
_MOST_PLANNED = 200  # ordinals that get a provisional node, for one pod


def goes_by_ordinal(group: SpreadGroup) -> bool:
    return (
        group.settings.even_scale_down
        and group.selectors == "all"
        and group.owner_kind == "StatefulSet"
        and not group.grouped_by
        and group.pod.ordinal >= 0
        and group.per_node is not None
        and group.per_node.sum() <= LARGEST_ORDERED
    )


class OrdinalPlan:
    """`matters` is false where the emptiest domain is the right one anyway."""

    def __init__(self, wishes: Wishes, fits: Mask, foresight: Callable[[], Foresight]) -> None:
        group = wishes.group
        pod, owner = group.pod, group.pod.label_set.owner
        assert owner is not None
        # Other projects' StatefulSets can give up an ordinal, so a missing one may never come.
        has_no_gaps = owner.api_version in ("apps/v1", "")
        key = f"{pod.namespace}/{owner.name}"
        spec = group.cluster.stateful_sets.get(key) if has_no_gaps else None
        # Nor can we tell where it will go, if each pod follows its own volume.
        has_no_gaps = has_no_gaps and not _follows_a_volume(group)
        now_on = {other.ordinal: row for other, row in zip(group.pods, group.rows, strict=True)}
        now_on.pop(pod.ordinal, None)
        first = spec.ordinals.start if spec else min([pod.ordinal, *now_on])
        known = range(first, max([pod.ordinal, *now_on]) + 1)
        self._wishes, self._group, self._fits = wishes, group, fits
        self._counts_first = set(() if has_no_gaps else group.levels)
        self.provisional: Numbers | None = None  # by node, what the plan adds to the members
        self.reserved: Mask | None = None  # the nodes whose room the other ordinals will need
        self.matters = False
        if len(known) > LARGEST_ORDERED or pod.ordinal not in known:
            return
        outdated = {o for o in _outdated(group, spec or api.ControllerSpec()) if o < pod.ordinal}
        self._usable = fits | group.cluster.nodes.mask_of(now_on[each] for each in outdated)
        # Planning them anew is slow if they are many. Where levels cross, it spoils the order.
        nested = all(level.nested for level in group.levels)
        few = _FEW_OUTDATED if nested else 0
        if len(outdated) > few and self._in_order(now_on, range(first, pod.ordinal)):
            outdated = set()
        missing = known if has_no_gaps else [pod.ordinal]
        awaited = sorted(outdated.union(each for each in missing if each not in now_on))
        if len(awaited) > _MOST_PLANNED or awaited == [known[-1]]:
            return
        self.matters = True
        self._rolling = bool(outdated)
        self._now_on = now_on
        # Each ordinal's node, if it has one, and the pod's own place among them.
        self.rows = [now_on.get(each) for each in sorted({*missing, *now_on}) if each >= first]
        self.place = pod.ordinal - first if has_no_gaps else self.rows.index(None)
        self._staying = {o: row for o, row in now_on.items() if o not in outdated}
        self._foresight = None
        if not _wishes_have_a_say(wishes):
            self._plan_by_levels(awaited)
        elif is_foreseeable(wishes):
            self._foresight = foresight()
            self._plan_by_wishes(awaited, self._foresight)
        else:
            self._plan_by_levels(awaited)
            self.provisional = None  # a wrong guess would outrank a wish

    def _plan_by_levels(self, awaited: list[int]) -> None:
        group, own = self._group, self._group.pod.ordinal
        if awaited[-1] > own and (uneven := self._uneven(self._plan(awaited))):
            # The order is past saving, as after new nodes have come. The counts may not be.
            # Shares come before the other levels, so those cannot spoil their order.
            self._counts_first |= uneven.union(each for each in group.levels if not each.shares)
        self._row_of = self._plan([each for each in awaited if each < own])
        if self._row_of != self._now_on:
            self.provisional = self._added_by(self._row_of)

    def _plan_by_wishes(self, awaited: list[int], foresight: Foresight) -> None:
        """The pod's wishes count every other ordinal where it will end up. That leaves them the
        place that the plan has for the pod."""
        own = self._group.pod.ordinal
        plan = self._plan(awaited)
        if awaited[0] < max(self._staying, default=-1):
            self._counts_first = set(self._group.levels)
            by_counts = self._plan(awaited)
            ordered, counted = (self._per_node(each.values()) for each in (plan, by_counts))
            if foresight.shortfall(counted) < foresight.shortfall(ordered):
                plan = by_counts  # the order is past saving
            else:
                self._counts_first = set()
        row = plan.pop(own, None)
        if self._rolling and (row is None or not self._fits[row]):
            # An outdated pod is in its place, and it cannot wait for that one to go.
            self._rolling, self._staying, self._usable = False, self._now_on, self._fits
            self._counts_first = set()
            self._plan_by_wishes([o for o in awaited if o not in self._now_on], foresight)
            return
        self._row_of = {o: row for o, row in plan.items() if o < own or o in self._staying}
        self.provisional = self._added_by(plan)
        if row is not None:
            self.reserved = (self.provisional > 0) & (self.provisional >= foresight.room)

    def _per_node(self, rows: Iterable[int]) -> Numbers:
        held = np.bincount(np.fromiter(rows, np.intp), minlength=len(self._fits))
        return held.astype(np.float64)

    def _added_by(self, plan: dict[int, int]) -> Numbers:
        return self._per_node(plan.values()) - self._per_node(self._now_on.values())

    def disorder(self, level: Level) -> list[Numbers]:
        """By domain, the figures by which to choose the pod's, the lowest first."""
        group = self._group
        figures = self._disorder(level, group.pod.ordinal, self._row_of)
        above = group.levels[: group.levels.index(level)]
        if (
            self._rolling
            or level.shares
            or group.within_values
            or all(each.nested for each in above)
        ):
            return figures
        # Below a level that cuts across another, the lower ordinals may well go elsewhere than
        # planned. So the pods that are really there come first.
        return [group.totals(level), *figures]

    def _plan(self, ordinals: list[int]) -> dict[int, int]:
        """The node of each ordinal once these are placed. An outdated pod keeps its node where
        that is as good as any."""
        levels = [wish.level for wish in self._wishes.levels]
        row_of, foresight = dict(self._staying), self._foresight
        for ordinal in ordinals:
            best = self._usable
            if foresight:
                if not (best := best & (self._added_by(row_of) < foresight.room)).any():
                    break
                members = self._per_node(self._run(levels[0], ordinal, row_of))
                before, after = foresight.figures(members)
                best = lowest(before, best)
            for number, level in enumerate(levels):
                figures = [f.take(level.domains) for f in self._disorder(level, ordinal, row_of)]
                if (last := self._group.last_resorts(level)) is not None:
                    figures.insert(0, last.astype(np.float64))
                if number and not (level.nested or self._group.shares):
                    figures += alternatives(level, levels[:number], best)
                best = lowest(figures, best)
            if foresight:
                best = lowest(after, best)
            if ordinal == self._group.pod.ordinal and (best & self._fits).any():
                best = best & self._fits
            row = self._now_on.get(ordinal)
            row_of[ordinal] = row if row is not None and best[row] else int(best.argmax())
        return row_of

    def _uneven(self, row_of: dict[int, int]) -> set[Level]:
        spreads = (
            LevelSpread(level, Eligible.of(level, self._wanted(level)), row_of.values())
            for level in self._group.levels
        )
        return {each.level for each in spreads if not each.is_even}

    def _in_order(self, row_of: dict[int, int], ordinals: range) -> bool:
        """Whether these ordinals are all placed, and each level's domains take turns in them."""
        if any(each not in row_of for each in ordinals):
            return False
        for level in self._group.levels:
            if level.shares:
                domains = [level.domains.item(row_of[each]) for each in ordinals]
                if not _take_turns(level, domains):
                    return False
                continue
            per_parent = Eligible.of(level, self._wanted(level)).per_parent
            in_domain: Counter[int] = Counter()
            in_parent: Counter[int] = Counter()
            for domain in (level.domains.item(row_of[each]) for each in ordinals):
                parent = level.parents.item(domain)
                if in_domain[domain] != in_parent[parent] // max(per_parent[parent], 1):
                    return False
                in_domain[domain] += 1
                in_parent[parent] += 1
        return True

    def _wanted(self, level: Level) -> Mask:
        last = self._group.last_resorts(level)
        return self._usable if last is None else self._usable & ~last

    def _run(self, level: Level, ordinal: int, row_of: dict[int, int]) -> Rows:
        """The pod completes a run of ordinals, which must be even as a whole before all else."""
        rows = np.fromiter(row_of.values(), np.intp)
        cells = self._group.within_values and self._group.within_values.cells
        if self._counts_first if level is cells else level in self._counts_first:
            return rows
        end = next(each for each in count(ordinal + 1) if each not in row_of)
        return rows.compress(np.fromiter(row_of.keys(), np.int64) < end)

    def _disorder(self, level: Level, ordinal: int, row_of: dict[int, int]) -> list[Numbers]:
        ordinals = np.fromiter(row_of.keys(), np.int64)
        rows = np.fromiter(row_of.values(), np.intp)
        run = self._run(level, ordinal, row_of)

        def in_the_run(each: Level) -> Numbers:
            return np.bincount(each.domains[run], minlength=each.size).astype(np.float64)

        levels = self._group.levels
        below = levels[levels.index(level) + 1 :] if all(each.nested for each in levels) else ()
        needy = needs_a_pod(level, below, in_the_run, self._usable)
        evening = [] if needy is None else [np.where(needy, 0.0, 1.0)]
        return [level.turns(in_the_run(level)), *evening, *disorder(level, rows, ordinals, ordinal)]


def _wishes_have_a_say(wishes: Wishes) -> bool:
    """Whether they can lead elsewhere than the levels do. Shares are planned as levels."""
    if any(level.shares for level in wishes.group.levels) or not wishes.levels:
        return False
    prefers = wishes.has_preferences or bool(wishes.soft_taints.any())
    return prefers or not wishes.are_its_first_levels(wishes.spreading)


def _follows_a_volume(group: SpreadGroup) -> bool:
    storage, nodes = group.cluster.storage, group.cluster.nodes
    volumes = (storage.volumes.get(claim.volume_name) for claim in storage.claims_of(group.pod))
    return any((nodes.present & ~group.cluster.reach(each)).any() for each in volumes if each)


def _take_turns(level: Level, domains: list[int]) -> bool:
    """Whether pods in these domains, one after another, follow the level's shares."""
    held: Counter[int] = Counter()
    for turn, domain in enumerate(domains):
        if level.turn(domain, held[domain]) != turn:
            return False
        held[domain] += 1
    return True


def _outdated(group: SpreadGroup, spec: api.ControllerSpec) -> set[int]:
    """The ordinals that a rolling update has yet to replace, and that may then go elsewhere."""
    pod, strategy = group.pod, spec.update_strategy
    if strategy.type != "RollingUpdate" or (
        pod.mounts and pod.mounts.claims != pod.mounts.ephemeral
    ):
        return set()
    revision, kept = pod.label_set.labels.get(REVISION_HASH), strategy.rolling_update.partition
    return {
        other.ordinal
        for other in group.pods
        if other.ordinal >= spec.ordinals.start + kept
        and other.label_set.labels.get(REVISION_HASH) != revision
    }
