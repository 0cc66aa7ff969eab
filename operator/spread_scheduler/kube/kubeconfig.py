"""One context of the kubeconfig files, merged as kubectl merges them: the first file wins."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import yaml

Fields = dict[str, Any]

_FILE_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


class Context(NamedTuple):
    """Its paths are absolute."""

    name: str
    cluster: Fields
    user: Fields
    namespace: str


def read_context(files: Sequence[Path], name: str | None) -> Context:
    """Without a name, the current context."""
    documents = {file: _document(file) for file in files}

    def find(kind: str, wanted: str) -> Fields:
        for file, document in documents.items():
            for entry in document.get(f"{kind}s") or ():
                if entry.get("name") == wanted:
                    return _with_absolute_paths(entry.get(kind) or {}, file.absolute().parent)
        raise LookupError(f"it has no {kind} with the name {wanted}")

    current = (document.get("current-context") for document in documents.values())
    name = name or next(filter(None, current), None)
    if name is None:
        raise ValueError("it has no current-context")
    context = find("context", name)
    try:
        user = find("user", context.get("user", ""))
    except LookupError:  # kubectl goes on without credentials, which suits `kubectl proxy`
        user = {}
    cluster = find("cluster", context.get("cluster", ""))
    return Context(name, cluster, user, context.get("namespace") or "default")


def _document(file: Path) -> Fields:
    document = yaml.safe_load(file.read_bytes()) or {}
    if not isinstance(document, dict):
        raise ValueError(f"{file} is not a mapping with clusters, users and contexts")
    return document


def _with_absolute_paths(fields: Fields, folder: Path) -> Fields:
    fields = {key: value for key, value in fields.items() if value not in (None, "")}
    fields |= {key: str(folder / fields[key]) for key in _FILE_FIELDS if key in fields}
    command = fields.get("exec", {}).get("command", "")
    if "/" in command:  # a bare name is looked for on the PATH
        fields["exec"] = fields["exec"] | {"command": str(folder / command)}
    return fields


def impersonation_headers(user: Fields) -> Iterator[tuple[str, str]]:
    if "as" in user:
        yield "Impersonate-User", user["as"]
    elif any(user.get(key) for key in ("as-uid", "as-groups", "as-user-extra")):
        raise ValueError("its user has as-uid, as-groups or as-user-extra without as")
    if "as-uid" in user:
        yield "Impersonate-Uid", str(user["as-uid"])
    for group in user.get("as-groups", ()):
        yield "Impersonate-Group", group
    for key, values in user.get("as-user-extra", {}).items():
        for value in values:
            yield f"Impersonate-Extra-{quote(key, safe='')}", value
