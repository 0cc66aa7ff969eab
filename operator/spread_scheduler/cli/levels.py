"""What the commands have in common about levels: --level, their JSON, and unknown keys."""

from collections.abc import Iterable
from typing import Any

from spread_scheduler.cache.nodes import NodeTable
from spread_scheduler.cli.text import some
from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.model.node import HOST_LABEL, ZONE_LABEL, canonical
from spread_scheduler.spread.evenness import LevelSpread
from spread_scheduler.spread.levels import levels_of

_SHORT = {"zone": ZONE_LABEL, "host": HOST_LABEL, "node": HOST_LABEL}


def chosen_key(given: str, nodes: NodeTable) -> str:
    """The label that --level names. A label that is itself called `zone` comes first."""
    for key in (canonical(given), _SHORT.get(given, given)):
        if levels_of((key,), nodes)[0].width:
            return key
    labels = {key for node in nodes.by_name.values() for key in node.labels}
    similar = sorted(key for key in labels if given.lower() in key.lower() and key[:1] != ":")
    hint = f"; did you mean {some(similar)}?" if similar else ""
    raise BadInput(f"--level: no node has the label {_SHORT.get(given, given)!r}{hint}")


def unknown_keys(keys: Iterable[str]) -> list[str]:
    return [
        f"No node has the label {key}, so nothing is spread over it." for key in sorted(set(keys))
    ]


def heading_of(noun: str) -> str:
    """A label's name without its prefix."""
    return noun.rpartition("/")[2].upper()


def levels_json(spreads: Iterable[LevelSpread]) -> list[dict[str, Any]]:
    return [
        {"key": each.key, "counts": each.counts, "skew": each.skew}
        | ({"wanted": each.targets} if each.level.shares else {})
        for each in spreads
    ]


def with_shares(spreads: Iterable[LevelSpread]) -> list[LevelSpread]:
    return [each for each in spreads if each.level.shares and each.has_two_domains]


def shares_words(spread: LevelSpread) -> str:
    counts = spread.counts
    parts = (f"{name} has {counts[name]:,} (wanted {n:,})" for name, n in spread.targets.items())
    return f"By {spread.key}, {', '.join(parts)}."
