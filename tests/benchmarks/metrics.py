"""Reads our scheduler's /metrics."""

from collections import Counter
from contextlib import closing
from http.client import HTTPConnection

from prometheus_client.parser import text_string_to_metric_families


def samples(process, **labels):
    """By name, the sum of the samples that have these labels."""
    process.require_running()
    with closing(HTTPConnection(process.url.removeprefix("http://"), timeout=120)) as server:
        server.request("GET", "/metrics")
        text = server.getresponse().read().decode()
    totals = Counter()
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            if labels.items() <= sample.labels.items():
                totals[sample.name] += sample.value
    return dict(totals)
