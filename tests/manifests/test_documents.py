import json

import pytest

from spread_scheduler.manifests import documents
from spread_scheduler.manifests.documents import BadInput, parse

VALUE = {"kind": "Node", "metadata": {"name": "nœud"}}
AS_YAML = "# a comment\nkind: Node\nmetadata:\n  name: nœud\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [AS_YAML, json.dumps(VALUE, indent=4, ensure_ascii=False)])
def test_a_file_reads_the_same_however_it_was_saved(text, encoding, newline):
    assert parse(text.replace("\n", newline).encode(encoding)) == [VALUE]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", []),
        ("---\n# Source: empty.yaml\n---\na: 1\n---\n---\nb: 2\n", [{"a": 1}, {"b": 2}]),
        ('{"a": 1}\n{"b": 2}\n', [{"a": 1}, {"b": 2}]),
        ('{"a": 1}\n---\n{b: 2}\n', [{"a": 1}, {"b": 2}]),
        (
            "at: 2026-01-02T03:04:05Z\nday: 2026-13-45",
            [{"at": "2026-01-02T03:04:05Z", "day": "2026-13-45"}],
        ),
        ("80: a\non: b", [{"80": "a", "on": "b"}]),
        ("enum:\n- =\n", [{"enum": ["="]}]),
        ("a: x\na: x", [{"a": "x"}]),
        (
            "a: &a {x: 1}\nb: &b {<<: *a, x: 2}\nc: {<<: *b}\nd: *b",
            [{"a": {"x": 1}, "b": {"x": 2}, "c": {"x": 2}, "d": {"x": 2}}],
        ),
    ],
)
def test_values_are_those_that_kubectl_reads(text, expected):
    assert parse(text.encode()) == expected


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
CHAIN = "a0: &a0 x\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 3000))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"[" * 1_000_000, "nested more than 200 levels"),
        (b"a: " + b"[" * 300, "nested more than 200 levels"),
        (b"a: " + b"[" * 1_000_000, "nested more than|nesting depth"),  # some libyamls stop first
        (b"- " * 1_000_000, "nested more than 200 levels"),
        (LAUGHS.encode(), "aliases expand to more than 1,000,000 values"),
        (CHAIN.encode(), "aliases expand"),
        (b"a: &a [*a]", r"alias \*a has no complete anchor"),
        (b"kind: Pod\nkind: Node", "line 2: the key 'kind' is given twice; is a `---` missing"),
        (b'{"a": 1, "a": 2}', "the key 'a' is given twice"),
        (b'{"items": [\n{"kind": "Po', "line 2, column 10: Unterminated string"),
        (b"a:\n\tb: 1", "line 2, column 1: found character.*line 2 has a tab"),
        (b'// nodes\n{\n  "a": 1\n}', "line 1 is a comment"),
        (b"```yaml\na: 1\n```", "remove the Markdown fence"),
        ("a:\u00a01\nb: 2".encode(), "line 1 has a no-break space"),
        (b"name: {{ .Release.Name }}", "line 1: a key must be text; is this a template"),
        (b"a: caf\xe9\n", "save the file as UTF-8"),
        (b"a: !!python/name:os.getcwd", "line 1, column 4: could not determine a constructor"),
        (b"a: !!bool maybe", "a value cannot be read"),
        (b"a: !!map x", "line 1: expected a mapping"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_what_cannot_be_read_is_refused_with_its_place(data, message):
    with pytest.raises(BadInput, match=message):
        parse(data)


def test_yaml_past_its_limit_points_to_json_which_is_still_read():
    padding = b" " * documents.MAX_YAML_BYTES
    with pytest.raises(BadInput, match=r"larger than 32 MiB.*-o json"):
        parse(b"a: 1" + padding)
    assert parse(b'{"a": 1}' + padding) == [{"a": 1}]
