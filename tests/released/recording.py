"""What users have stored under each released format, and what must still come of it.

`format1/` and `format2/` hold settings, chart values and a snapshot of a cluster on which that
release ran; `inputs/` hand-written manifests; `recorded/` the names that programs depend on. None
is edited to make a test pass.

Everything recorded must still be there, and more may be:

- A mapping may gain keys.
- A list has the same items in any order. It may gain items only if it ends in "...".
- "<string>" and "<number>" stand for any value of that type.
- Fractions are recorded to four places.
"""

from pathlib import Path

import yaml

INPUTS = Path(__file__).parent / "inputs"
FORMATS = [Path(__file__).parent / name for name in ("format1", "format2")]
_RECORDED = Path(__file__).parent / "recorded"
_TYPES = {"<string>": (str,), "<number>": (int, float)}
_MORE = "..."


def recorded(name):
    return yaml.safe_load((_RECORDED / f"{name}.yaml").read_text())


def assert_kept(released, now):
    __tracebackhide__ = True
    found = breaks(released, now)
    assert not found, "\n".join(["This differs from the release:", *found])


def breaks(released, now, path=""):
    """One line for each recorded value that is gone or has changed."""
    if isinstance(released, dict) and isinstance(now, dict):
        gone = [f"{path}.{key} is gone" for key in released if key not in now]
        kept = [key for key in released if key in now]
        return gone + [x for key in kept for x in breaks(released[key], now[key], f"{path}.{key}")]
    if isinstance(released, list) and isinstance(now, list):
        return _list_breaks(released, now, path)
    return [] if _same(released, now) else [f"{path} was {released!r}, and is {now!r}"]


def _list_breaks(released, now, path):
    unmatched, unclaimed = [], list(now)
    for index, item in enumerate(released):
        matches = [at for at, other in enumerate(unclaimed) if not breaks(item, other)]
        if item == _MORE:
            continue
        if matches:
            del unclaimed[matches[0]]
        else:
            unmatched.append((f"{path}[{index}]", item))
    found = []
    for place, item in unmatched:
        candidates = [breaks(item, other, place) for other in unclaimed]
        found += min(candidates, key=len, default=[f"{place} is gone: {item!r}"])
    if _MORE not in released and len(now) > len(released):
        found.append(f"{path} had {len(released)} items, and has {len(now)}")
    return found


def _same(released, now):
    if isinstance(released, str) and released in _TYPES:
        return type(now) in _TYPES[released]
    if isinstance(released, float):
        return type(now) in (int, float) and abs(released - now) < 1e-4
    return type(released) is type(now) and released == now
