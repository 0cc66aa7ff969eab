"""Reads the annotations with which a pod overrides a setting. A wrong value gets a complaint."""

from spread_scheduler.model.pod import SPREAD_OVER
from spread_scheduler.model.settings import MAX_LEVELS, is_label_key

_SHOWN = 64


def choice(
    annotation: str, value: str, allowed: tuple[str, ...], cautious: str, complaints: list[str]
) -> str:
    if value in allowed:
        return value
    complaints.append(
        f"The annotation {annotation} cannot be {value[:_SHOWN]!r}; allowed: "
        f"{', '.join(allowed)}. Using {cautious}."
    )
    return cautious


def label_keys(value: str, complaints: list[str]) -> tuple[str, ...]:
    """The keys of `spread-over`, or none if any is wrong."""
    keys = tuple(filter(None, (key.strip() for key in value.split(",", 2 * MAX_LEVELS))))
    wrong = [key for key in keys if not is_label_key(key)]
    if 0 < len(keys) <= MAX_LEVELS and not wrong:
        return keys
    complaints.append(
        f"The annotation {SPREAD_OVER} cannot have {(wrong or [value])[0][:_SHOWN]!r}; allowed: "
        f"1 to {MAX_LEVELS} keys of node labels, separated by commas. Using the setting spreadOver."
    )
    return ()
