"""Reads text as the commands read a file."""

from spread_scheduler.manifests import loading
from spread_scheduler.manifests.reader import FileReader, PassedOver
from spread_scheduler.manifests.snapshot import Snapshot


def read(data, source="f", chunk_size=2**30):
    chunks = (data[at : at + chunk_size] for at in range(0, len(data), chunk_size))
    return list(FileReader(source, "default", PassedOver()).read(chunks))


def load(text):
    snapshot = Snapshot()
    loading.load(snapshot, read(text.encode(), "f.yaml"))
    return snapshot
