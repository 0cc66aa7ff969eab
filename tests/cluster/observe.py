"""Waits for, and reads, what the scheduler did."""

import time

from spread_scheduler.kube.client import ApiError
from tests.objects import pod


def eventually(check, timeout=60):
    """Calls `check` until it returns something true, and returns that. It may assert on the way.

    None is refused: it could mean "not yet" as well as "every assertion held".
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while True:
        try:
            result = check()
            if result is None:
                raise TypeError("the check returned None: return a bool, or use eventually_passes")
            assert result, f"the condition still gives {result!r}"
            return result
        except AssertionError as error:
            if time.monotonic() > deadline:
                error.add_note(f"after waiting {timeout} s")
                raise
        time.sleep(0.1)


def eventually_passes(assertions, timeout=60):
    """Calls a function of `assert` statements until none fails. This gives the best message."""
    __tracebackhide__ = True

    def passes():
        if assertions() is not None:
            raise TypeError("the function returned a value, which only eventually would look at")
        return True

    eventually(passes, timeout)


def await_priority_class(api, name):
    """Admission reads classes from a cache, and refuses a pod whose class is not there yet."""

    def is_admitted():
        probe = pod("probe", priorityClassName=name)
        try:
            api.request("POST", "/api/v1/namespaces/default/pods", probe, params={"dryRun": "All"})
        except ApiError as error:
            raise AssertionError(str(error)) from error

    eventually_passes(is_admitted)


def node_of(api, name, namespace="default"):
    return api.get("Pod", name, namespace)["spec"].get("nodeName")


def condition_of(api, name, namespace="default", kind="PodScheduled"):
    conditions = api.get("Pod", name, namespace)["status"].get("conditions", [])
    return next((condition for condition in conditions if condition["type"] == kind), None)


def events_of(api, name=None, reason=None, namespace="default"):
    wanted = {"regarding.name": name, "reason": reason}
    fields = ",".join(f"{field}={value}" for field, value in wanted.items() if value)
    return api.list("Event", namespace, fields=fields)


def bound(api, name, namespace="default"):
    """Waits until the pod is bound, and returns its node."""

    def is_bound():
        assert api.list("Pod", namespace, fields=f"metadata.name={name}"), f"no pod {name}"
        assert node_of(api, name, namespace), f"{name}: {condition_of(api, name, namespace)}"

    eventually_passes(is_bound)
    return node_of(api, name, namespace)


def refused(api, name, namespace="default"):
    """Waits until the pod is marked as not scheduled, and returns that condition."""

    def is_refused():
        condition = condition_of(api, name, namespace)
        assert condition, f"{name} has no PodScheduled condition"
        assert condition["status"] == "False", f"{name} is on {node_of(api, name, namespace)}"
        return condition

    return eventually(is_refused)
