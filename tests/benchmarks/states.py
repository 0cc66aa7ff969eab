"""Builds a cluster once, keeps its etcd data, and starts each control plane from a copy."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from unittest.mock import patch

import msgspec

from spread_scheduler.kube.client import ApiError
from spread_scheduler.sandbox.binaries import binary, install
from spread_scheduler.sandbox.control_plane import ControlPlane
from spread_scheduler.sandbox.resources import KINDS
from spread_scheduler.sandbox.waiting import wait_for
from tests.benchmarks.stamping import Mould
from tests.benchmarks.usage import cpu_seconds

IDLE_CORES = 0.25
# Left alone it grows to 14 GiB at the largest size. Only it gets this limit, no scheduler does.
APISERVER_MEMORY = "10GiB"


@contextmanager
def fresh_plane(name, created=(), stamped=(), prepared=nullcontext, users=()):
    """An idle control plane, without controllers, that holds these manifests and Copies.

    The manifests are created once, inside `with prepared(plane)`.
    """
    kept = _kept_data(name, created, stamped, prepared)
    with tempfile.TemporaryDirectory(prefix="spread-scheduler-") as folder, ExitStack() as stack:
        data = shutil.copytree(kept, Path(folder) / "etcd")
        with patch.dict(os.environ, GOMEMLIMIT=APISERVER_MEMORY):
            plane = stack.enter_context(ControlPlane(controllers=(), users=users, etcd_data=data))
        wait_for("the API server's caches", lambda: _serves_from_cache(plane.api), 600)
        await_idle(plane)
        yield plane


def await_idle(plane):
    wait_for("the control plane to be idle", lambda: _is_idle(plane), 600)


def plane_cpu_seconds(plane):
    return cpu_seconds(plane.apiserver) + cpu_seconds(plane.etcd)


def _kept_data(name, created, stamped, prepared):
    content = [created, [(build(**rows[0]), rows) for build, rows in stamped]]
    digest = hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:12]
    count = len(created) + sum(len(copies.rows) for copies in stamped)
    versions = install().parent / "benchmark-states" / f"{name}-{prepared.__name__}-{count}"
    kept = versions / digest
    if not kept.exists():
        print(f"Storing {count:,} objects in {kept}, once", file=sys.stderr)
        shutil.rmtree(versions, ignore_errors=True)
        versions.mkdir(parents=True)
        _store(versions / "written", created, stamped, prepared)
        _without_log(versions / "written", versions / "restored")
        (versions / "restored").rename(kept)
    return kept


def _store(data, created, stamped, prepared):
    with ControlPlane(controllers=(), etcd_data=data) as plane:
        with prepared(plane):
            plane.api.create_many(created)
        moulds = [Mould(plane, copies) for copies in stamped]
        plane.apiserver.kill()
        for mould, copies in zip(moulds, stamped, strict=True):
            mould.write(copies.rows, at_once=100)
        # Killed, it would lose what it has not written out.
        plane.etcd.stop()


def _without_log(data, restored):
    """etcd would replay its log on every start, and keep it in memory."""
    restore = [binary("etcdctl"), "snapshot", "restore", data / "member" / "snap" / "db"]
    flags = ["--skip-hash-check", f"--data-dir={restored}"]
    subprocess.run([*restore, *flags], check=True, capture_output=True)
    shutil.rmtree(data)


def _serves_from_cache(api):
    nothing = {"resourceVersion": "0", "fieldSelector": "metadata.name=none"}
    try:
        for kind in ("Pod", "Node", "ReplicaSet", "Service"):
            api.request("GET", KINDS[kind].path(), params=nothing)
    except ApiError:
        return False
    return True


def _is_idle(plane, seconds=0.3):
    before = plane_cpu_seconds(plane)
    time.sleep(seconds)
    return plane_cpu_seconds(plane) - before < IDLE_CORES * seconds
