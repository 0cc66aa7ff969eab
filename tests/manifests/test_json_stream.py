"""A dump that is read piece by piece gives what it gives when read whole."""

import json

import pytest

from spread_scheduler.manifests import json_stream, reader
from spread_scheduler.manifests.documents import BadInput
from tests import objects as o
from tests.manifests.reading import read


def stored(obj):
    obj["metadata"] |= {"uid": obj["metadata"]["name"], "resourceVersion": "1"}
    return obj


AWKWARD = {"note": '"}, {"kind": "Pod"} ] \\ nœud'}
PODS = [stored(o.pod(name, on="n", cpu="1", annotations=AWKWARD)) for name in "pqrs"]
ITEMS = [stored(o.node("n")), *PODS, o.pod("by-hand"), o.service("s"), {"kind": "Event"}]
BARE = [{key: pod[key] for key in ("metadata", "spec")} for pod in PODS]


def streamed(data, size, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(reader, "STREAMED_FROM", 40)
        return read(data, chunk_size=size)


@pytest.mark.parametrize("size", [1, 7, 1000, 10**6])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"items": ITEMS, "kind": "List", "count": 1e30}, indent=4, ensure_ascii=False),
        json.dumps({"kind": "PodList", "metadata": {}, "items": BARE}, separators=",:"),
        json.dumps({"items": BARE, "kind": "PodList"}, indent=2),
        json.dumps(ITEMS, indent=1).replace("\n", "\r\n"),
        "\n".join(map(json.dumps, ITEMS)),
        json.dumps({"kind": "List", "items": []}) + json.dumps({"kind": "List", "items": PODS}),
    ],
    ids=["kubectl", "API", "sorted keys", "array", "lines", "appended"],
)
def test_the_objects_are_the_same(text, encoding, size, monkeypatch):
    whole = read(text.encode(), "f")
    assert len(whole) >= 2
    assert streamed(text.encode(encoding), size, monkeypatch) == whole


def test_only_an_object_is_limited_in_size_and_not_a_list(monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_OBJECT", 2000)
    lists = json.dumps([{"kind": "List", "items": PODS * 10}] * 2)  # as `jq --slurp` leaves them
    assert len(streamed(lists.encode(), 100, monkeypatch)) == 80
    with pytest.raises(BadInput, match="one object is larger than"):
        streamed(lists.replace("note", "x" * 9000).encode(), 100, monkeypatch)


def test_a_dump_that_ends_early_is_refused_wherever_it_ends(monkeypatch):
    data = json.dumps({"kind": "List", "items": PODS[:2]}, indent=1).encode()
    for end in range(50, len(data)):
        with pytest.raises(BadInput, match="cut short"):
            streamed(data[:end], 64, monkeypatch)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('"cpu": "1"', '"cpu": "1GB"', r"Pod default/p: spec.containers\[0\].*not a quantity"),
        ('"nodeName": "n"', '"nodeName": 7', "Pod default/p: spec.nodeName: Expected `str`"),
        ('"nodeName": "n"', '"nodeName": n', r"f: character \d+: Expecting value"),
        ('"nodeName": "n"', '"x": ' + "[" * 1_000_000, "nested more than"),
    ],
    ids=["quantity", "type", "syntax", "depth"],
)
def test_a_mistake_is_named(right, wrong, message, monkeypatch):
    text = json.dumps({"kind": "List", "items": PODS}).replace(right, wrong)
    with pytest.raises(BadInput, match=message):
        streamed(text.encode(), 100, monkeypatch)
