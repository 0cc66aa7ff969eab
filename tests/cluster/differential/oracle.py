"""Asks the real kube-scheduler about every waiting pod, and reads the answers from its log.

For filters and preemption nothing may change between one pod and the next. So an extender refuses
every node that passed the filters, in words that name it, and kube-scheduler has no right to
write: it chooses its victims, says so, and fails to delete them.
"""

import json
import re
import threading
from collections import Counter, defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from spread_scheduler.model import api
from spread_scheduler.sandbox.ports import LOOPBACK
from spread_scheduler.sandbox.waiting import wait_for
from tests.cluster.differential.staging import read_back, stage
from tests.objects import manifest

READER = "reader"
PLANE_OPTIONS = {
    # Controllers would bind the claims and recount the budgets.
    "controllers": (),
    "users": [READER],
    "apiserver_flags": [
        # So a pod may state its own priority and overhead.
        "--disable-admission-plugins=Priority,RuntimeClass",
        # Or kube-scheduler's first lists could be out of date.
        "--watch-cache=false",
    ],
}
SCORE_PLUGINS = (
    "TaintToleration",
    "NodeAffinity",
    "InterPodAffinity",
    "PodTopologySpread",
    "NodeResourcesFit",
    "NodeResourcesBalancedAllocation",
    "ImageLocality",
)
FITS = "fits on "
TIMEOUT = 600

_ENTRY = re.compile(r'^[IE]\d{4} [^\]]*\] "([^"]*)" (.*)\n', re.MULTILINE)
_FIELD = re.compile(r'(\w+)=("(?:[^"\\]|\\.)*"|\d+)')


@dataclass
class Answer:
    pod: str
    message: str  # up to the part about preemption
    preemption: str
    node: str  # where it would preempt
    victims: dict[str, list[str]]  # uids, for every node where it could

    @property
    def counts(self):
        """By reason, the extender's included."""
        items = self.message.partition(" nodes are available: ")[2].removesuffix(".").split(", ")
        pairs = (item.split(" ", 1) for item in items)
        return Counter({reason: int(count) for count, reason in pairs if count.isdigit()})

    @property
    def fits(self):
        return {reason.removeprefix(FITS) for reason in self.counts if reason.startswith(FITS)}

    def take_effect(self, pod, cluster):
        if self.preemption.startswith("0/"):
            cluster.nominate(pod.uid, "")


@dataclass
class Ranking:
    pod: str
    node: str = ""  # where it was bound
    scores: dict = field(default_factory=lambda: defaultdict(dict))  # by plugin, then by node

    @property
    def fits(self):
        return {name for by_node in self.scores.values() for name in by_node}

    def take_effect(self, pod, cluster):
        cluster.set_pod(pod.on(self.node))


@dataclass
class Recording:
    name: str
    objects: list  # as they were before the first answer
    answers: list  # in the order in which they were given


def record_refusals(plane, scenario, seed):
    stage(plane, scenario(seed))
    objects = read_back(plane.api)
    with _extender() as (url, victims):
        extender = {"urlPrefix": url, "nodeCacheCapable": True, "httpTimeout": f"{TIMEOUT}s"}
        configuration = {
            "clientConnection": {"kubeconfig": str(plane.user_kubeconfig(READER)), "qps": -1},
            # With no resource claims about, all that this plugin does is add words to the message.
            "profiles": [{"plugins": {"multiPoint": {"disabled": [{"name": "DynamicResources"}]}}}],
            "extenders": [extender | {"filterVerb": "filter", "preemptVerb": "preempt"}],
        }
        # Preempting in the background would nominate the pod before the deletion had failed.
        flags = ["--feature-gates=SchedulerAsyncPreemption=false"]
        entries = _run(
            plane, objects, configuration, [*flags, "--vmodule=schedule_one=2,preemption=2"]
        )
    answers, nodes = {}, {}
    for title, fields in entries:
        if title == "the target node for the preemption is determined":
            nodes[fields["pod"]] = fields["node"]
        elif title == "Unable to schedule pod; no fit; waiting":
            pod = fields["pod"]
            message, _, rest = fields["err"].partition(" preemption: ")
            answer = Answer(pod, message, rest, nodes.get(pod, ""), victims.get(pod, {}))
            answers.setdefault(pod, answer)
    return Recording(f"{scenario.__name__}({seed})", objects, list(answers.values()))


def record_rankings(plane, scenario, seed):
    """Here kube-scheduler does bind, so each pod is scored with those before it in place."""
    stage(plane, scenario(seed))
    objects = read_back(plane.api)
    plugins = {
        "postFilter": {"disabled": [{"name": "*"}]},
        "score": {"enabled": [{"name": name, "weight": 1} for name in SCORE_PLUGINS]},
    }
    configuration = {"profiles": [{"plugins": plugins}]}
    attempts, latest = [], {}
    for title, fields in _run(plane, objects, configuration, ["--vmodule=schedule_one=10"]):
        if title == "Attempting to schedule pod":
            attempts.append(Ranking(fields["pod"]))
            latest[fields["pod"]] = attempts[-1]
        elif title == "Plugin scored node for pod":
            latest[fields["pod"]].scores[fields["plugin"]][fields["node"]] = fields["score"]
        elif title == "Successfully bound pod to node":
            latest[fields["pod"]].node = fields["node"]
    # A pod that was scored and is not yet logged as bound would be missed by those after it.
    unfinished = (n for n, attempt in enumerate(attempts) if attempt.scores and not attempt.node)
    bound = [attempt for attempt in attempts[: next(unfinished, None)] if attempt.node]
    return Recording(f"{scenario.__name__}({seed})", objects, bound)


def _run(plane, objects, configuration, flags):
    """The log's entries, once there is an outcome for every waiting pod."""
    waiting = {
        f"{each.metadata.namespace}/{each.metadata.name}"
        for each in objects
        if isinstance(each, api.Pod) and not each.spec.node_name
    }
    entries = []

    def all_answered():
        scheduler.require_running()
        for title, rest in _ENTRY.findall(_whole_lines(log)):
            fields = {key: json.loads(value) for key, value in _FIELD.findall(rest)}
            assert title != "Error scheduling pod; retrying", fields
            entries.append((title, fields))
            if title.startswith(("Unable to schedule pod", "Successfully bound pod")):
                waiting.discard(fields["pod"])
        return not waiting

    with (
        plane.start_kube_scheduler(configuration, flags) as scheduler,
        scheduler.log.open("rb") as log,
    ):
        wait_for("kube-scheduler to judge every pod", all_answered, TIMEOUT)
    return entries


def _whole_lines(log):
    lines, newline, unfinished = log.read().rpartition(b"\n")
    log.seek(log.tell() - len(unfinished))
    return (lines + newline).decode()


def right_to_read():
    rule = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}
    yield manifest("ClusterRole", READER, rules=[rule])
    yield manifest(
        "ClusterRoleBinding",
        READER,
        roleRef={"kind": "ClusterRole", "name": READER},
        subjects=[{"kind": "User", "name": READER}],
    )


@contextmanager
def _extender():
    victims = {}

    class Extender(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            body = json.dumps(getattr(self, self.path.strip("/"))(asked)).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def filter(self, asked):
            refused = {name: FITS + name for name in asked["NodeNames"]}
            return {"NodeNames": [], "FailedAndUnresolvableNodes": refused}

        def preempt(self, asked):
            candidates = asked["NodeNameToMetaVictims"]
            uids = {name: [p["UID"] for p in each["Pods"]] for name, each in candidates.items()}
            victims.setdefault("{namespace}/{name}".format(**asked["Pod"]["metadata"]), uids)
            return {"NodeNameToMetaVictims": candidates}

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((LOOPBACK, 0), Extender) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}", victims
        finally:
            server.shutdown()
