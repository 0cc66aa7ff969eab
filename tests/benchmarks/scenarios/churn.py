"""100,000 pods come, are bound and go, in 100 waves on 300 nodes.

Every ten pods are a workload never seen before, with an owner and an anti-affinity term of its
own. Twenty more pods a wave fit nowhere, and go unbound. Memory is read at the end of each wave;
the first fifth of the waves lets bounded caches fill.
"""

import statistics

from tests import objects
from tests.benchmarks import populations
from tests.benchmarks.binds import observe_binds
from tests.benchmarks.contenders import OURS, started
from tests.benchmarks.populations import REPLICAS, web_pod
from tests.benchmarks.results import Target
from tests.benchmarks.stamping import Copies, Mould, uid_for
from tests.benchmarks.states import fresh_plane
from tests.benchmarks.usage import peak_mib, resident_mib

NODES, WAVES, FITTING, UNFIT = 300, 100, 1000, 20
GROWTH = "last fifth's MiB / second fifth's"

CASES = ("waves",)
CONTENDERS = (OURS,)
RUNS = 1
TARGETS = [Target(GROWTH, "waves", at_most=1.05)]


def _fitting(name, app, owner_uid, cpu="100m"):
    owner = objects.manifest("ReplicaSet", app)
    owner["metadata"]["uid"] = owner_uid
    apart = objects.anti_affinity(objects.term({"app": app}))
    return web_pod(name, app, owner=owner, affinity=apart, cpu=cpu)


def _unfit(**row):
    return _fitting(**row, cpu="64")


def _rows(prefix, wave, count):
    indexes = range(wave * count, (wave + 1) * count)
    apps = {f"{prefix}-pod-{i:06}": f"{prefix}-app-{i // REPLICAS:05}" for i in indexes}
    return [{"name": name, "app": app, "owner_uid": uid_for(app)} for name, app in apps.items()]


def measure(case, contender, scale):
    memory, count = [], scale(FITTING)
    with (
        fresh_plane("churn", stamped=[populations.nodes(NODES)]) as plane,
        observe_binds(plane.api) as binds,
    ):
        fitting = Mould(plane, Copies(_fitting, _rows("fitting", 0, 1)))
        unfit = Mould(plane, Copies(_unfit, _rows("unfit", 0, 1)))
        with started(plane, contender) as process:
            for wave in range(WAVES):
                batches = {
                    unfit: _rows("unfit", wave, scale(UNFIT)),
                    fitting: _rows("fitting", wave, count),
                }
                for mould, rows in batches.items():
                    mould.write(rows)
                binds.wait((wave + 1) * count, process)
                memory.append(resident_mib(process))
                for mould, rows in batches.items():
                    mould.delete(rows)
            peak = peak_mib(process)
    size = WAVES // 5
    fifths = [statistics.median(memory[at : at + size]) for at in range(0, WAVES, size)]
    by_fifth = {f"MiB up to {size * count * n:,} pods": mib for n, mib in enumerate(fifths, 1)}
    return {GROWTH: fifths[-1] / fifths[1], **by_fifth, "peak MiB": peak}
