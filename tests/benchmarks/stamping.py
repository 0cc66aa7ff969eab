"""Writes many near-identical objects straight into the sandbox's etcd.

Creating 150,000 pods and their statuses through the API server takes longer than all the
measurements together. So it creates one, and the bytes that it stored, defaults and managed fields
included, are the mould for the rest. Protobuf prefixes strings with their length: a string can
be swapped for another of the same length. Clients see ordinary objects and watch events.
"""

import json
import re
import uuid
from base64 import b64decode, b64encode
from collections.abc import Callable
from http.client import HTTPConnection
from typing import NamedTuple

from spread_scheduler.sandbox.resources import KINDS

FOLDERS = {"Node": "minions", "Service": "services/specs"}


class Copies(NamedTuple):
    """Stands for `build(**row)` of each row. Every row has a `name`."""

    build: Callable[..., dict]
    rows: list[dict[str, str]]


def uid_for(name):
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, name))


class Mould:
    """Make it while no scheduler runs: the sample is a real object for a moment."""

    def __init__(self, plane, copies):
        self._etcd = HTTPConnection(plane.etcd_url.removeprefix("http://"), timeout=120)
        self._sample = copies.rows[0]
        manifest = copies.build(**self._sample)
        kind, name = manifest["kind"], manifest["metadata"]["name"]
        namespace = manifest["metadata"].get("namespace")
        [created] = plane.api.create(manifest)
        if "status" in manifest:
            plane.api.patch_status(kind, name, manifest["status"], namespace)

        folder = FOLDERS.get(kind, KINDS[kind].plural)
        key = "/".join(filter(None, ["/registry", folder, namespace, name])).encode()
        removed = self._call("deleterange", {"key": _base64(key), "prev_kv": True})
        stored = b64decode(removed["prev_kvs"][0]["value"])

        self._sample = self._sample | {"uid": created["metadata"]["uid"]}
        longest_first = sorted(self._sample.values(), key=len, reverse=True)
        pattern = re.compile(f"({'|'.join(map(re.escape, longest_first))})".encode())
        self._key, self._value = pattern.split(key), pattern.split(stored)

    def write(self, rows, at_once=1):
        """Objects written at once share a resourceVersion, which real ones never do, and a watch
        that resumes among them misses the rest. So that is only for when nobody watches."""
        self._transact(rows, "requestPut", at_once, key=self._key, value=self._value)

    def delete(self, rows):
        self._transact(rows, "requestDeleteRange", 1, key=self._key)

    def _transact(self, rows, operation, at_once, **fields):
        for start in range(0, len(rows), at_once):
            swaps = map(self._swaps, rows[start : start + at_once])
            requests = [
                {operation: {name: _filled(pieces, swap) for name, pieces in fields.items()}}
                for swap in swaps
            ]
            self._call("txn", {"success": requests})

    def _swaps(self, row):
        row = row | {"uid": uid_for(row["name"])}
        swaps = {old.encode(): row[field].encode() for field, old in self._sample.items()}
        if len(swaps) != len(row) or any(len(old) != len(new) for old, new in swaps.items()):
            raise ValueError(f"{row} does not fit the mould made from {self._sample}")
        return swaps

    def _call(self, method, body):
        self._etcd.request("POST", f"/v3/kv/{method}", json.dumps(body))
        reply = json.load(self._etcd.getresponse())
        if "error" in reply:
            raise RuntimeError(f"etcd refused a {method}: {reply['error']}")
        return reply


def _filled(pieces, swaps):
    return _base64(b"".join(swaps.get(piece, piece) for piece in pieces))


def _base64(data):
    return b64encode(data).decode()
