"""Shares: how many of a workload's pods each value of a node label is due.

karpenter.sh/capacity-type:
  on-demand: {weight: 1, min: 2}
  spot: 3
"""

import re
from collections import Counter
from functools import lru_cache
from typing import Any

import yaml

from spread_scheduler.model.labels import is_label_key, is_label_value
from spread_scheduler.model.node import HOST_LABEL, canonical
from spread_scheduler.model.selectors import Value

OTHERS = "*"
LONGEST_TEXT, MOST_KEYS, MOST_VALUES = 2048, 4, 16
_WEIGHT = re.compile(r"([0-9]{1,4}(?:\.[0-9]{1,2})?) ?%?")
_MINIMUM = re.compile(r"[0-9]{1,4}")
_SHOWN = 64
_DEEPEST = 8  # PyYAML's time grows with the square of the open brackets


class Shares(Value):
    """For one label. The three tuples run in step, in the order given, and have OTHERS."""

    key: str
    values: tuple[str, ...]
    weights: tuple[int, ...]  # in hundredths; 0 for a value that takes only the overflow
    minimums: tuple[int, ...]


def parse_shares(document: Any) -> tuple[Shares, ...]:
    """Raises ValueError with a sentence that names the mistake."""
    by_key = _mapping(document, "it", "keys of node labels", MOST_KEYS)
    found = tuple(_shares(key, by_value) for key, by_value in by_key.items())
    if len({each.key for each in found}) < len(found):
        raise ValueError("it names the zone twice")
    return found


@lru_cache(256)
def read_shares(text: str) -> tuple[Shares, ...] | str:
    """From an annotation in YAML or JSON; or else what is wrong with it."""
    if len(text) > LONGEST_TEXT:
        return f"it is longer than {LONGEST_TEXT} characters"
    try:
        return parse_shares(yaml.load(text.expandtabs(), _Loader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        return f"it is not YAML or JSON in line {line}: {str(error.problem)[: 2 * _SHOWN]}"
    except (yaml.YAMLError, RecursionError):
        return "it is not YAML or JSON"
    except ValueError as error:
        return str(error)


class _Loader(yaml.BaseLoader):
    """Every scalar stays text, as labels are: `no` is no boolean, and `1.10` is not 1.1."""

    def fetch_flow_collection_start(self, token_class: type[yaml.Token]) -> None:
        if self.flow_level >= _DEEPEST:
            raise ValueError(f"its brackets are nested more than {_DEEPEST} deep")
        super().fetch_flow_collection_start(token_class)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = Counter(key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode))
        if twice := [name for name, times in names.items() if times > 1]:
            raise ValueError(f"it has {_shown(twice[0])} twice")
        return super().construct_mapping(node, deep)


def _shown(value: object) -> str:
    return "a list or a mapping" if isinstance(value, list | dict) else repr(str(value)[:_SHOWN])


def _mapping(document: Any, what: str, of: str, most: int) -> dict[str, Any]:
    if not isinstance(document, dict) or len(document) > most:
        raise ValueError(f"{what} must be a mapping of at most {most} {of}")
    if wrong := [name for name in document if type(name) not in (str, int)]:
        raise ValueError(f"{what} has {wrong[0]}, which must be put in quotes")
    return {str(name): value for name, value in document.items()}


def _shares(key: str, document: Any) -> Shares:
    if not is_label_key(key):
        raise ValueError(f"{_shown(key)} is not the key of a label")
    if key == HOST_LABEL:
        raise ValueError(f"{key} cannot have shares; give the nodes a label of their own")
    by_value = _mapping(document, key, "values, each with its weight", MOST_VALUES)
    by_value.setdefault(OTHERS, 0)
    weights, minimums = zip(*(_share(key, *pair) for pair in by_value.items()), strict=True)
    if not any(weights):
        raise ValueError(f"no value of {key} has a weight above 0")
    return Shares(canonical(key), tuple(by_value), weights, minimums)


def _share(key: str, value: str, document: Any) -> tuple[int, int]:
    if value != OTHERS and not is_label_value(value):
        raise ValueError(f"{_shown(value)} under {key} is not the value of a label")
    fields = document if isinstance(document, dict) else {"weight": document}
    if unknown := [name for name in fields if name not in ("weight", "min")]:
        raise ValueError(f"{value} has {_shown(unknown[0])}; allowed: weight and min")

    def number(name: str, form: re.Pattern[str], allowed: str) -> re.Match[str]:
        given = fields.get(name, 0)
        if isinstance(given, list | dict) or not (match := form.fullmatch(str(given))):
            raise ValueError(f"the {name} of {value} cannot be {_shown(given)}; allowed: {allowed}")
        return match

    weight = number("weight", _WEIGHT, "a number or a percentage from 0 to 9999")
    minimum = number("min", _MINIMUM, "a number of pods from 0 to 9999")
    return round(float(weight[1]) * 100), int(minimum[0])
