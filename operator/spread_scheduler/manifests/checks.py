"""The rules from which an object's checks are made, and the error that names a field.

Rules are nested like the objects that they check. A list holds the rule for its elements.
Under the key `*` is the rule for every value of a mapping, and under `.` one for the whole of it.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from spread_scheduler.manifests.documents import MAX_DEPTH, TOO_DEEP, BadInput, Fields
from spread_scheduler.model.quantity import nanos

Rule = Callable[[Any], object] | dict[str, "Rule"] | list["Rule"]

_LABEL_MAPS = ("labels", "matchLabels", "nodeSelector")
# The API server gives these their defaults if they are "", as a chart's unset value leaves them.
_DEFAULTED = ("schedulerName", "podManagementPolicy", "type")


class FieldError(ValueError):
    def __init__(self, problem: str, path: str = "") -> None:
        self.problem, self.path = problem, path

    def __str__(self) -> str:
        return f"{self.path.removeprefix('.')}: {self.problem}"


def without_nulls(value: Any, depth: int = 0, labels: bool = False) -> Any:
    """A copy. To the API server null is a missing field, or an empty value for a label."""
    if depth > MAX_DEPTH:
        raise BadInput(TOO_DEEP)
    if isinstance(value, list):
        return [without_nulls(item, depth + 1) for item in value if item is not None]
    if isinstance(value, dict):
        return {
            key: "" if item is None else without_nulls(item, depth + 1, key in _LABEL_MAPS)
            for key, item in value.items()
            if labels or (item is not None and (item != "" or key not in _DEFAULTED))
        }
    return value


def apply(rule: Rule, value: Any) -> None:
    step: str | int = ""
    try:
        if isinstance(rule, dict):
            if not isinstance(value, dict):
                raise FieldError(f"expected a mapping, not {_shown(value)}")
            for step in value:
                inner = rule.get("*") or (step != "." and rule.get(step))
                if inner and value[step] is not None:
                    apply(inner, value[step])
            if "." in rule:
                step = ""
                apply(rule["."], value)
        elif isinstance(rule, list):
            if not isinstance(value, list):
                raise FieldError(f"expected a list, not {_shown(value)}")
            for step in range(len(value)):
                apply(rule[0], value[step])
        else:
            rule(value)
    except FieldError as error:
        error.path = (f"[{step}]" if isinstance(step, int) else step and f".{step}") + error.path
        raise


def _shown(value: Any) -> str:
    shown = str(value).lower() if isinstance(value, bool) else repr(value)
    return shown if len(shown) <= 60 else f"{shown[:60]}..."


def one_of(*allowed: str) -> Rule:
    def rule(value: Any) -> None:
        if value not in allowed:
            raise FieldError(f"{_shown(value)} is not one of {', '.join(filter(None, allowed))}")

    return rule


def text(value: Any) -> None:
    if not isinstance(value, str):
        raise FieldError(f"{_shown(value)} is not text; put it in quotes")
    # No name, key or label may have these, and the eye takes the value for the plain one.
    if (plain := unicodedata.normalize("NFKC", value).strip(" \t")) != value:
        raise FieldError(f"{value[:60]!a} only looks like {_shown(plain)}; type it again")


def quantity(value: Any) -> None:
    try:
        nanos(str(value))
    except ValueError as error:
        raise FieldError(str(error)) from None


def whole(least: int, most: int = 2**31 - 1) -> Rule:
    def rule(value: Any) -> None:
        if type(value) is not int or not least <= value <= most:
            raise FieldError(f"{_shown(value)} is not a whole number from {least} to {most}")

    return rule


def number_or_percentage(value: Any) -> None:
    if not re.fullmatch("[0-9]{1,9}%" if isinstance(value, str) else "[0-9]{1,9}", str(value)):
        raise FieldError(f"{_shown(value)} is neither a whole number nor a percentage")


def _only(*allowed: str) -> Rule:
    def rule(value: Fields) -> None:
        for key in value:
            if key not in allowed:
                raise FieldError(f"unknown field; allowed: {', '.join(allowed)}", f".{key}")

    return rule


def closed(rules: dict[str, Rule]) -> Rule:
    """For the parts whose fields are all known, so that a misspelt one is not passed over."""
    return {**rules, ".": _only(*rules)}


def extensible(rules: dict[str, Rule], misplaced: tuple[str, ...] = ()) -> dict[str, Rule]:
    """For the parts to which Kubernetes adds fields: only a plain slip is refused."""
    spellings = {_stem(key): key for key in rules}

    @lru_cache  # a dump repeats a few sets of keys many times
    def check_keys(*keys: str) -> None:
        for key in keys:
            if (meant := spellings.get(_stem(key), key)) != key:
                raise FieldError(f"unknown field; did you mean {meant}?", f".{key}")
            if key in misplaced:
                raise FieldError("belongs in the pod's spec, beside `containers`", f".{key}")

    return {**rules, ".": lambda value: check_keys(*value)}


def _stem(key: str) -> str:
    return re.sub("[-_]|s$", "", key.lower())


def both(first: Rule, second: Rule) -> Rule:
    def rule(value: Any) -> None:
        apply(first, value)
        apply(second, value)

    return rule
