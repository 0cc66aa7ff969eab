"""The settings file, which is also the chart's `config` value."""

import difflib
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct
from propcache.api import cached_property

from spread_scheduler.model.labels import DNS_NAME, LABEL_KEY, LABEL_VALUE, LONGEST_KEY
from spread_scheduler.model.node import HOST_LABEL, ZONE_LABEL
from spread_scheduler.model.shares import Shares, parse_shares

AntiAffinityTerms = Literal["all", "any"]
SpreadSelectors = Literal["all", "any", "none"]
PriorityName = Literal[
    "AntiAffinityTerms",
    "RecentFailures",
    "TaintToleration",
    "NodeAffinity",
    "InterPodAffinity",
    "ZoneBalance",
    "ZoneRank",
    "SelectorSpread",
    "ServiceAntiAffinity",
    "PodTopologySpread",
    "SelfAntiAffinity",
    "GroupBalance",
    "ExistingPodAffinity",
    "LeastAllocated",
    "BalancedAllocation",
    "ImageLocality",
]

MAX_LEVELS = 8

LabelKey = Annotated[str, Meta(pattern=f"^{LABEL_KEY}$", max_length=LONGEST_KEY)]
RebalanceMethod = Literal["surge", "evict", "never"]


class Autoscaling(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    constraint: Literal["soft", "hard", "none"] = "soft"
    zones: Annotated[
        tuple[Annotated[str, Meta(pattern=f"^{LABEL_VALUE}$")], ...], Meta(max_length=64)
    ] = ()
    wait_seconds: Annotated[int, Meta(ge=0, le=600)] = 30


class Rebalance(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    enabled: bool = False
    method: RebalanceMethod = "surge"
    settle_seconds: Annotated[int, Meta(ge=0, le=86400)] = 300
    ready_seconds: Annotated[int, Meta(ge=1, le=86400)] = 600
    trial_seconds: Annotated[int, Meta(ge=0, le=1800)] = 60
    max_moves: Annotated[int, Meta(ge=1, le=1000)] = 10
    empty_dir: bool = False
    drains: bool = False
    drain_seconds: Annotated[int, Meta(ge=5, le=3600)] = 90

    @property
    def moves_pods(self) -> bool:
        return self.enabled or self.drains


class Settings(Struct, frozen=True, dict=True, rename="camel", forbid_unknown_fields=True):
    scheduler_name: Annotated[str, Meta(pattern=f"^{DNS_NAME}$", max_length=63)] = (
        "spread-scheduler"
    )
    anti_affinity_terms: AntiAffinityTerms = "all"
    spread_selectors: SpreadSelectors = "all"
    spread_over: Annotated[tuple[LabelKey, ...], Meta(min_length=1, max_length=MAX_LEVELS)] = (
        ZONE_LABEL,
        HOST_LABEL,
    )
    spread_first: bool = False
    packing: bool = False
    service_anti_affinity_label: Annotated[str, Meta(pattern=f"^({LABEL_KEY})?$")] = ""
    even_scale_down: bool = True
    preemption: bool = True
    shares: dict[str, Any] = {}
    autoscaling: Autoscaling = Autoscaling()
    rebalance: Rebalance = Rebalance()
    weights: dict[PriorityName, Annotated[float, Meta(ge=0, le=1000)]] = {}

    @cached_property
    def parsed_shares(self) -> tuple[Shares, ...]:
        return parse_shares(self.shares)


_ALLOWED = {
    "schedulerName": "a lower-case DNS name of at most 63 characters",
    "antiAffinityTerms": "all or any",
    "spreadSelectors": "all, any or none",
    "spreadOver": f"a list of 1 to {MAX_LEVELS} keys of node labels, such as [{HOST_LABEL}]",
    "spreadFirst": "true or false",
    "packing": "true or false",
    "serviceAntiAffinityLabel": 'the key of a node label, or ""',
    "evenScaleDown": "true or false",
    "preemption": "true or false",
    "shares": "for each key of a node label, its values with their weights",
    "autoscaling": "constraint (soft, hard or none), zones (a list of up to 64 names) and "
    "waitSeconds (0 to 600)",
    "rebalance": "enabled (true or false), method (surge, evict or never), settleSeconds (0 to "
    "86400), readySeconds (1 to 86400), trialSeconds (0 to 1800), maxMoves (1 to 1000), "
    "emptyDir (true or false), drains (true or false) and drainSeconds (5 to 3600)",
    "weights": "numbers from 0 to 1000, by priority: " + ", ".join(get_args(PriorityName)),
}


def parse_settings(document: Any) -> Settings:
    """Raises ValueError with one line that names the key and what is allowed."""
    if document is None:
        return Settings()
    keys = ", ".join(_ALLOWED)
    if not isinstance(document, dict):
        raise ValueError(f"the settings must be a mapping with these keys: {keys}")
    for key in document:
        if key not in _ALLOWED:
            close = difflib.get_close_matches(str(key), _ALLOWED, n=1)
            hint = f" (did you mean {close[0]}?)" if close else ""
            raise ValueError(f"unknown setting {key!r}{hint}; allowed: {keys}")
    given = {key: value for key, value in document.items() if value is not None}
    for key in ("autoscaling", "rebalance"):
        if isinstance(given.get(key), dict):
            given[key] = {k: v for k, v in given[key].items() if v is not None}
    try:
        parse_shares(given.get("shares", {}))
    except ValueError as error:
        raise ValueError(f"shares is wrong: {error}") from None
    for key, value in given.items():
        entries = isinstance(value, dict) and key in ("weights", "autoscaling", "rebalance")
        for part in [dict([entry]) for entry in value.items()] if entries else [value]:
            if not _valid(key, part):
                raise ValueError(f"{key} cannot be {part!r}; allowed: {_ALLOWED[key]}")
    return msgspec.convert(given, Settings)


def _valid(key: str, value: Any) -> bool:
    try:
        msgspec.convert({key: value}, Settings)
    except msgspec.ValidationError:
        return False
    parts = value if isinstance(value, list) else [value]
    return not any(str(part).endswith("\n") for part in parts)  # which Python's `$` lets through
