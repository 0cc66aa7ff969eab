"""Reads an AdmissionReview and chooses its pod's scheduler and hints. No pod is ever denied.

The API server asks again if a later webhook changes the pod, perhaps of another replica. So the
first answer marks the pod, and a pod that comes with the mark has been counted already.
"""

from base64 import b64encode
from typing import Any, Literal, NamedTuple

import msgspec

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.model import api
from spread_scheduler.model.hints import ADDED_CONSTRAINT, place_of_added_constraint
from spread_scheduler.model.pod import parse_pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.model.template import Template
from spread_scheduler.scheduling.admission import (
    DEFAULT_ANNOTATIONS,
    DEFAULT_SCHEDULER,
    may_take,
    template_of,
    why_unsupported,
)
from spread_scheduler.scheduling.hinting import constraint_for

Result = Literal["assigned", "unavailable", "unsupported", "ignored"]
MARK = "spread-scheduler/admission"
MAX_ANNOTATION_BYTES = 256 * 2**10  # the API server refuses a pod that has more
_CONSTRAINTS = "/spec/topologySpreadConstraints"

Operation = dict[str, Any]  # of a JSON patch


class _Resource(api.Wire):
    group: str = ""
    resource: str = "pods"


class Request(api.Wire):
    uid: str
    namespace: str = ""
    name: str = ""
    operation: str = "CREATE"
    resource: _Resource = _Resource()
    sub_resource: str = ""
    dry_run: bool = False
    object: msgspec.Raw = msgspec.Raw(b"null")

    @property
    def is_a_new_pod(self) -> bool:
        return (self.operation, self.resource, self.sub_resource) == ("CREATE", _Resource(), "")


class _Review(api.Wire):
    request: Request


class _Metadata(api.Wire):
    annotations: dict[str, str] | None = None


class Annotated(api.Wire):
    metadata: _Metadata = _Metadata()


class Choice(NamedTuple):
    result: Result
    scheduler_name: str = ""  # empty leaves the pod as it is
    warning: str = ""
    annotations: dict[str, str] | None = None  # all that the pod is to have
    is_counted: bool = False
    hints: tuple[Operation, ...] = ()
    complaints: tuple[str, ...] = ()  # about the pod's annotations


_IGNORED = Choice("ignored")
_decode_review = msgspec.json.Decoder(_Review).decode
_decode_pod = msgspec.json.Decoder(api.Pod).decode
_decode_annotated = msgspec.json.Decoder(Annotated).decode


def read_request(body: bytes) -> Request:
    """Raises ValueError for what is no AdmissionReview."""
    try:
        return _decode_review(body).request
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from None


def choose(request: Request, settings: Settings, cluster: Cluster, trouble: str) -> Choice:
    """`trouble` says why no leader is able to schedule, and is empty if one is."""
    if not request.is_a_new_pod:
        return _IGNORED
    try:
        pod = _decode_pod(request.object)
        own_annotations = _decode_annotated(request.object).metadata.annotations or {}
        parsed = parse_pod(pod)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return _IGNORED  # validation comes later, and will word the error
    our_name = settings.scheduler_name
    choice = _with_scheduler(
        request, pod, parsed.template, own_annotations, our_name, cluster, trouble
    )
    is_ours = (choice.scheduler_name or pod.spec.scheduler_name) == our_name
    is_placed_by_us = is_ours and not pod.spec.node_name
    if is_placed_by_us:
        choice = choice._replace(complaints=tuple(CycleState(parsed, cluster, settings).complaints))
    constraint = constraint_for(parsed, cluster, settings) if is_placed_by_us else None
    return _with_constraint(choice, pod, choice.annotations or own_annotations, constraint)


def _with_constraint(
    choice: Choice, pod: api.Pod, annotations: dict[str, str], wanted: api.SpreadConstraint | None
) -> Choice:
    """One that we added before is taken back if it is no longer right. A later webhook may have
    given the pod to a scheduler that would obey it, or added a constraint that clashes with it."""
    marked = {key: text for key, text in annotations.items() if key != ADDED_CONSTRAINT}
    if wanted and _have_room(marked | {ADDED_CONSTRAINT: wanted.when_unsatisfiable}):
        marked[ADDED_CONSTRAINT] = wanted.when_unsatisfiable
    else:
        wanted = None
    present, place = pod.spec.topology_spread_constraints, place_of_added_constraint(pod)
    hints: tuple[Operation, ...] = ()
    if place is not None and wanted is None:
        hints = ({"op": "remove", "path": f"{_CONSTRAINTS}/{place}"},)
    elif place is not None and wanted != present[place]:
        hints = ({"op": "replace", "path": f"{_CONSTRAINTS}/{place}", "value": wanted},)
    elif place is None and wanted:
        at, value = (f"{_CONSTRAINTS}/-", wanted) if present else (_CONSTRAINTS, [wanted])
        hints = ({"op": "add", "path": at, "value": value},)
    return choice._replace(
        annotations=choice.annotations if marked == annotations else marked, hints=hints
    )


def _with_scheduler(
    request: Request,
    pod: api.Pod,
    template: Template,
    own_annotations: dict[str, str],
    our_name: str,
    cluster: Cluster,
    trouble: str,
) -> Choice:
    names_us = pod.spec.scheduler_name == our_name
    owner_kinds = [owner.kind for owner in pod.metadata.owner_references]
    written = template_of(cluster, request.namespace, pod.metadata.controller)
    is_free = may_take(pod.spec.scheduler_name, pod.metadata.labels, owner_kinds, written)
    if pod.spec.node_name or not (names_us or is_free):
        return _IGNORED

    unsupported = why_unsupported(template, cluster.device_classes)
    taken = DEFAULT_ANNOTATIONS | own_annotations | {MARK: "assigned"}
    if not (names_us or unsupported or _have_room(taken)):
        unsupported = "there is no room for another annotation"
    choice = _choice(our_name, names_us, unsupported, trouble)

    annotations = taken if choice.result == "assigned" else own_annotations
    mark = own_annotations.get(MARK, "named") if choice.result == "ignored" else choice.result
    annotations = annotations | {MARK: mark}
    is_changed = annotations != own_annotations and _have_room(annotations)
    return choice._replace(
        annotations=annotations if is_changed else None,
        is_counted=MARK not in own_annotations and not request.dry_run,
    )


def _choice(our_name: str, names_us: bool, unsupported: str, trouble: str) -> Choice:
    if unsupported:
        warning = f"{unsupported}, so this pod goes to the default scheduler"
        return Choice("unsupported", DEFAULT_SCHEDULER if names_us else "", warning)
    if names_us:
        warning = f"{our_name} cannot schedule now ({trouble}), so this pod waits for it"
        return Choice("ignored", warning=warning if trouble else "")
    if trouble:
        warning = f"{our_name} cannot schedule now ({trouble}), so the default scheduler will"
        return Choice("unavailable", warning=warning)
    return Choice("assigned", our_name)


def _have_room(annotations: dict[str, str]) -> bool:
    size = sum(len(f"{key}{text}".encode()) for key, text in annotations.items())
    return size <= MAX_ANNOTATION_BYTES


def response_to(request: Request, choice: Choice) -> bytes:
    response: dict[str, Any] = {"allowed": True}
    fields = {
        "/spec/schedulerName": choice.scheduler_name or None,
        "/metadata/annotations": choice.annotations,
    }
    patch = [
        {"op": "add", "path": at, "value": value}
        for at, value in fields.items()
        if value is not None
    ]
    patch += choice.hints
    if patch:
        response["patchType"] = "JSONPatch"
        response["patch"] = b64encode(msgspec.json.encode(patch)).decode()
    if warnings := list(filter(None, (choice.warning, *choice.complaints))):
        response["warnings"] = warnings
    return review_with(request, response)


def review_with(request: Request, verdict: dict[str, Any]) -> bytes:
    response = {"uid": request.uid} | verdict
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
    return msgspec.json.encode(review)
