"""Files for the commands to read, of lifelike pods: 10 a workload and 30 a node."""

import json
import tempfile
import textwrap
from functools import cache
from itertools import chain, groupby
from pathlib import Path

import yaml

from tests import objects
from tests.benchmarks import lifelike, populations
from tests.benchmarks.stamping import uid_for

_folder = cache(lambda: tempfile.TemporaryDirectory(prefix="spread-scheduler-dumps-"))


@cache
def dump(shape, pods):
    path = Path(_folder().name, f"{shape.__name__}-{pods}")
    shape(path, pods)
    return path


def even(path, pods):
    """As `kubectl get nodes,pods -A -o json` writes it."""
    _write(path, *_cluster(pods))


def uneven(path, pods):
    """Every workload is in one zone."""
    nodes, running = _cluster(pods)
    for index, row in enumerate(running):
        zone = index // populations.REPLICAS % 3
        row["node"] = populations.node_name((3 * index + zone) % len(nodes))
    _write(path, nodes, running)


def backlog(path, pods):
    """One pod in a hundred is Pending, each of another workload."""
    nodes, running = _cluster(pods)
    waiting = [{key: row[key] for key in row.keys() - {"node", "rank"}} for row in running[::100]]
    del running[::100]
    _write(path, nodes, running, waiting)


def one_workload(path, pods):
    """A fifteenth of the pods, all of one workload, on 120 nodes."""
    running = populations.running_workloads(pods // 15, 120, replicas=pods)[-1].rows
    _write(path, populations.nodes(120).rows, running)


def cluster_info(path, pods):
    """As `kubectl cluster-info dump -A` writes it: a list a namespace, and each pod's log."""
    nodes, running = _cluster(pods)
    running.sort(key=lambda row: row["namespace"])
    with path.open("w") as file:
        _list(file, _stored(lifelike.node, nodes))
        for _, rows in groupby(running, key=lambda row: row["namespace"]):
            _list(file, _stored(lifelike.pod, rows := list(rows)))
            for row in rows:
                mark = f"logs for container app of pod {row['namespace']}/{row['name']} ====\n"
                file.writelines(["==== START ", mark, '{"msg": "ok"}\n' * 50, "==== END ", mark])


def many_files(path, pods):
    """A tenth of the cluster, with a file for each object, as must-gather leaves it."""
    nodes, running = _cluster(pods // 10)
    path.mkdir()
    for number, item in enumerate(_items(nodes, running)):
        (path / f"{number}.json").write_text(item)


def as_yaml(path, pods):
    """A fiftieth of the cluster, which at most is near the limit for YAML."""
    items = map(json.loads, _items(*_cluster(pods // 50)))
    path.write_text(yaml.dump({"kind": "List", "items": list(items)}, Dumper=yaml.CSafeDumper))


def controllers(path, pods):
    """120 nodes, and a StatefulSet and a Deployment without pods."""
    one_by_one = {"strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}
    workloads = [objects.stateful_set("db", 0), objects.deployment("web", 0, fields=one_by_one)]
    nodes = objects.zones(dict.fromkeys(populations.ZONES, 40))
    path.write_text(json.dumps(objects.flatten([nodes, workloads])))


def chart(path, pods):
    """A Deployment of three replicas for each hundred pods."""
    path.write_text(json.dumps([objects.deployment(f"new-{n}", 3) for n in range(pods // 100)]))


def _cluster(pods):
    node_count = max(pods // 30 // 3, 1) * 3
    running = populations.running_workloads(pods, node_count)[-1].rows
    return populations.nodes(node_count).rows, running


def _items(nodes, *pods):
    return chain(_stored(lifelike.node, nodes), *(_stored(lifelike.pod, rows) for rows in pods))


def _write(path, nodes, *pods):
    with path.open("w") as file:
        _list(file, _items(nodes, *pods))


def _list(file, items):
    file.write(f'{{\n    "apiVersion": "v1",\n    "items": [\n{next(items)}')
    file.writelines(f",\n{item}" for item in items)
    file.write('\n    ],\n    "kind": "List"\n}\n')


def _stored(build, rows):
    """Each as kubectl indents it. Filling in one text is far quicker than encoding each."""
    manifest = build(**{key: f"@{key}@" for key in rows[0]})
    manifest["metadata"] |= {"uid": "@uid@", "resourceVersion": "1"}
    manifest["metadata"]["creationTimestamp"] = lifelike.TIME
    text = textwrap.indent(json.dumps(manifest, indent=4, sort_keys=True), " " * 8)
    for key in (*rows[0], "uid"):
        text = text.replace(f"@{key}@", f"%({key})s")
    return (text % (row | {"uid": uid_for(row["name"])}) for row in rows)
