"""Pods and workloads as kubectl names them: `web-1`, `deploy/web`, `-l app=web`."""

import re
from collections.abc import Sequence

from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.manifests.snapshot import Name
from spread_scheduler.model.selectors import Requirement, Selector

_SHORT = {
    "Pod": "po",
    "Deployment": "deploy",
    "ReplicaSet": "rs",
    "ReplicationController": "rc",
    "StatefulSet": "sts",
    "DaemonSet": "ds",
    "Job": "job",
}
_KINDS = {
    spelling: kind
    for kind, short in _SHORT.items()
    for spelling in (short, kind.lower(), f"{kind.lower()}s")
}
_REQUIREMENT = re.compile(
    r"\s*(?:!\s*(?P<absent>[\w./-]+)|(?P<key>[\w./-]+)"
    r"(?:\s*(?P<sign>==?|!=)\s*(?P<value>[\w.-]*)|\s+(?P<set>in|notin)\s*\((?P<values>[\w\s.,-]*)\))?"
    r")\s*"
)


def parse_name(text: str) -> Name:
    """The namespace is empty, except in NAMESPACE/POD, which is how `explain` prints a pod."""
    before, slash, name = text.partition("/")
    if not slash:
        return Name("", "Pod", text)
    kind = _KINDS.get(before.lower().partition(".")[0])
    return Name("", kind, name) if kind else Name(before, "Pod", name)


def parse_names(words: Sequence[str]) -> list[Name]:
    """Also takes `deploy web cart`, and `deploy` or `deploy,sts`: the empty name means all."""
    kinds = [_kind(word) or "" for word in words[0].split(",")] if words else [""]
    if not all(kinds):
        return list(dict.fromkeys(map(parse_name, words)))
    if mixed := [word for word in words if "/" in word]:
        raise BadInput(f"{mixed[0]!r} cannot follow {words[0]!r}; give KIND NAME or KIND/NAME")
    names = (Name("", kind, name) for kind in kinds for name in words[1:] or [""])
    return list(dict.fromkeys(names))


def _kind(word: str) -> str | None:
    """`deploy`, `Deployment` or `deployments.v1.apps`; but `job.1` is the name of a pod."""
    return _KINDS.get(re.sub(r"(\.v1)?\.(apps|batch)$", "", word.lower()))


def short_name(name: Name) -> str:
    return f"{_SHORT.get(name.kind, name.kind.lower())}/{name.name}"


def parse_selector(text: str) -> Selector:
    requirements = []
    for part in re.split(r",(?![^()]*\))", text) if text.strip() else ():
        found = _REQUIREMENT.fullmatch(part)
        if not found:
            raise BadInput(
                f"--selector: cannot read {part.strip()!r}; "
                "allowed: key=value, key!=value, key in (a,b), key notin (a,b), key, !key"
            )
        if found["absent"]:
            requirements.append(Requirement(found["absent"], "DoesNotExist"))
        elif found["sign"] or found["set"]:
            operator = "NotIn" if found["sign"] == "!=" or found["set"] == "notin" else "In"
            values = (found["value"] or found["values"] or "").split(",")
            requirements.append(
                Requirement(found["key"], operator, frozenset(map(str.strip, values)))
            )
        else:
            requirements.append(Requirement(found["key"], "Exists"))
    return tuple(requirements)
