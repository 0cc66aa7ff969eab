"""The bytes of a JSON or YAML file as plain values, within limits. The parsers decode the text."""

import json
import re
from typing import Any

import yaml

MAX_BYTES = 4 * 2**30
MAX_YAML_BYTES = 32 * 2**20
MAX_DEPTH = 200
MAX_ALIASED_VALUES = 1_000_000

TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"
TOO_MUCH_YAML = (
    f"larger than {MAX_YAML_BYTES // 2**20} MiB, the limit for YAML; "
    "use `kubectl get -o json`, which is read far faster"
)
_SPACE = re.compile(r"[ \t\r\n]*")

Fields = dict[str, Any]


class BadInput(Exception):
    """The user's mistake. Its text is one line that says where it is."""


def parse(data: bytes) -> list[Any]:
    """Every document that is not empty."""

    def mapping(pairs: list[tuple[str, Any]]) -> Any:
        fields = dict(pairs)
        if len(fields) < len(pairs):
            for key, value in pairs:
                if fields[key] != value:
                    raise BadInput(f"the key {key!r} is given twice")
        return fields

    json_error = None
    try:
        documents: list[Any] = json.loads(data, cls=_JsonStream, object_pairs_hook=mapping)
    except RecursionError:
        raise BadInput(TOO_DEEP) from None
    except json.JSONDecodeError as error:
        if error.doc[:4096].lstrip().startswith("{"):
            json_error = BadInput(f"line {error.lineno}, column {error.colno}: {error.msg}")
    except ValueError:  # not text, or an endless number: the YAML parser says where
        pass
    else:
        return [document for document in documents if document is not None]
    try:
        return _parse_yaml(data)
    except BadInput as error:
        raise json_error or error from None


class _JsonStream(json.JSONDecoder):
    """Takes documents that follow one another, as `jq` and `>>` leave them."""

    def decode(self, s: str, _w: Any = None) -> list[Any]:
        documents, end = [], 0
        while (space := _SPACE.match(s, end)) and space.end() < len(s):
            document, end = self.raw_decode(s, space.end())
            documents.append(document)
        return documents


class _Loader(yaml.CSafeLoader):
    """Reads YAML as kubectl does, by way of JSON: keys and timestamps are text."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        if not isinstance(node, yaml.MappingNode):
            raise BadInput(f"line {node.start_mark.line + 1}: expected a mapping")
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value, deep=True) for key, value in node.value}

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        # Once merged, a mapping may rightly hold a key twice; an alias brings it here again.
        if node.tag == "merged":
            return
        seen: dict[str, yaml.Node] = {}
        for key, value in node.value:
            where = f"line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise BadInput(f"{where}: a key must be text; is this a template, not its output?")
            first = seen.setdefault(key.value, value)
            if key.value != "<<" and first is not value and self._differ(first, value):
                hint = "; is a `---` missing?" if key.start_mark.column == 0 else ""
                raise BadInput(f"{where}: the key {key.value!r} is given twice{hint}")
        super().flatten_mapping(node)
        node.tag = "merged"

    def _differ(self, one: yaml.Node, other: yaml.Node) -> bool:
        return bool(
            self.construct_object(one, deep=True) != self.construct_object(other, deep=True)
        )


_Loader.yaml_constructors = {
    **_Loader.yaml_constructors,
    "merged": _Loader.construct_yaml_map,
    "tag:yaml.org,2002:timestamp": _Loader.construct_yaml_str,
    "tag:yaml.org,2002:value": _Loader.construct_yaml_str,  # a bare `=`
}


def _parse_yaml(data: bytes) -> list[Any]:
    if len(data) > MAX_YAML_BYTES:
        raise BadInput(TOO_MUCH_YAML)
    try:
        _check_shape(data)
        return [document for document in yaml.load_all(data, _Loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        where = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        hint = _hint(data.splitlines()[: mark.line + 1]) if mark else ""
        raise BadInput(f"{where}{error.problem} {error.context or ''}".strip() + hint) from None
    except yaml.reader.ReaderError as error:
        raise BadInput(
            f"byte {error.position}: {error.reason}; save the file as UTF-8 text"
        ) from None
    except RecursionError:  # aliases can nest what the text does not
        raise BadInput(TOO_DEEP) from None
    except (ValueError, LookupError) as error:  # from a tag that does not suit its value
        raise BadInput(f"a value cannot be read: {error}") from None


def _hint(lines: list[bytes]) -> str:
    """For what pasting leaves unseen. The parser stopped in the last of these lines."""
    for number, line in list(enumerate(lines, 1))[-1:-4:-1]:
        if line.startswith(b"```"):
            return "; remove the Markdown fence"
        if line.lstrip().startswith(b"//"):
            return f"; line {number} is a comment, which JSON does not have"
        if "\N{NO-BREAK SPACE}".encode() in line:
            return f"; line {number} has a no-break space"
        if b"\t" in line:
            return f"; line {number} has a tab"
    return ""


def _check_shape(data: bytes) -> None:
    """Before anything is built, since libyaml's composer recurses in C without a limit."""
    sizes: dict[str, int] = {}  # of the anchors that are complete
    opened: list[tuple[str | None, int]] = []
    values = aliased = 0
    for event in yaml.parse(data, yaml.CSafeLoader):
        if isinstance(event, yaml.ScalarEvent):
            values += 1
            if event.anchor:
                sizes[event.anchor] = 1
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            sizes.pop(event.anchor or "", None)
            values += 1
            if len(opened) > MAX_DEPTH:
                raise BadInput(TOO_DEEP)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            if anchor:
                sizes[anchor] = values - before
        elif isinstance(event, yaml.AliasEvent):
            size = sizes.get(event.anchor or "")
            if size is None:
                raise BadInput(f"the alias *{event.anchor} has no complete anchor before it")
            values, aliased = values + size, aliased + size
            if aliased > MAX_ALIASED_VALUES:
                raise BadInput(f"aliases expand to more than {MAX_ALIASED_VALUES:,} values")
