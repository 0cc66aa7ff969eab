"""POST /gate: gates a pod with shares, so that the leader can tell the autoscaler its value.

It is a webhook of its own, which the chart registers together with the right to lift the gate. So
a rollback or an uninstall ends the gating at once, whichever replicas still run.
"""

from collections.abc import Callable

import msgspec

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.model import api
from spread_scheduler.model.gate import gate_name
from spread_scheduler.model.pod import parse_pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.gating import gains_by_a_gate
from spread_scheduler.service.webhook.review import Choice, Operation, Request, response_to

_GATES = "/spec/schedulingGates"
_decode_pod = msgspec.json.Decoder(api.Pod).decode


def answer_gate(
    settings: Settings, cluster: Cluster, can_be_lifted: Callable[[str], bool], request: Request
) -> bytes:
    """`can_be_lifted` is asked about a namespace."""
    changes = _changes(settings, cluster, can_be_lifted, request)
    return response_to(request, Choice("ignored", hints=changes))


def _changes(
    settings: Settings, cluster: Cluster, can_be_lifted: Callable[[str], bool], request: Request
) -> tuple[Operation, ...]:
    if not request.is_a_new_pod:
        return ()
    try:
        pod = parse_pod(_decode_pod(request.object))
    except (msgspec.DecodeError, ValueError, RecursionError):
        return ()
    name, present = gate_name(settings.scheduler_name), pod.gates.names if pod.gates else ()
    is_wanted = gains_by_a_gate(pod, cluster, settings) and can_be_lifted(request.namespace)
    if is_wanted == (name in present):
        return ()
    if not is_wanted:  # a later webhook may have given it a node, which rules out a gate
        return ({"op": "remove", "path": f"{_GATES}/{present.index(name)}"},)
    at, value = (f"{_GATES}/-", {"name": name}) if present else (_GATES, [{"name": name}])
    return ({"op": "add", "path": at, "value": value},)
