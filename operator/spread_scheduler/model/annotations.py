"""Reads the annotations with which a pod overrides a setting. A wrong value gets a complaint."""

from spread_scheduler.model.labels import is_label_key
from spread_scheduler.model.pod import SHARES
from spread_scheduler.model.settings import MAX_LEVELS
from spread_scheduler.model.shares import Shares, read_shares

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


def label_keys(annotation: str, value: str | None, complaints: list[str]) -> tuple[str, ...]:
    """The keys in a list with commas between, or none if any is wrong."""
    if value is None:
        return ()
    keys = tuple(filter(None, (key.strip() for key in value.split(",", 2 * MAX_LEVELS))))
    wrong = [key for key in keys if not is_label_key(key)]
    if 0 < len(keys) <= MAX_LEVELS and not wrong:
        return keys
    complaints.append(
        f"The annotation {annotation} cannot have {(wrong or [value])[0][:_SHOWN]!r}; allowed: "
        f"1 to {MAX_LEVELS} keys of labels, separated by commas. It is ignored."
    )
    return ()


def shares_in(value: str | None, complaints: list[str]) -> tuple[Shares, ...] | None:
    """None without the annotation, or if it is wrong."""
    shares = None if value is None else read_shares(value)
    if isinstance(shares, str):
        complaints.append(f"The annotation {SHARES} is ignored, since {shares}.")
        return None
    return shares
