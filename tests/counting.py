"""Measures of work that do not depend on the machine's speed."""

import gc
import sys
import tracemalloc
from contextlib import contextmanager
from types import SimpleNamespace


@contextmanager
def counting_lines():
    counted, before = SimpleNamespace(lines=0), sys.gettrace()

    def trace(frame, event, argument):
        counted.lines += 1
        return trace

    sys.settrace(trace)
    try:
        yield counted
    finally:
        sys.settrace(before)


@contextmanager
def counting_bytes():
    counted = SimpleNamespace()
    tracemalloc.start()
    try:
        yield counted
        gc.collect()
        counted.kept, counted.peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
