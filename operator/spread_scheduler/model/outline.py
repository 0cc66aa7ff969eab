"""What can be read of any pod: enough to know whose it is, and to tell it why it waits."""

import msgspec

from spread_scheduler.model import api
from spread_scheduler.model.pod import Pod, parse_pod

_FIELDS = {
    "metadata": ("name", "namespace", "uid", "resourceVersion", "generation", "deletionTimestamp"),
    "spec": ("schedulerName", "nodeName", "schedulingGates"),
    "status": ("phase", "conditions"),
}


def outline_of(raw: msgspec.Raw) -> Pod:
    """The pod without anything that bears on where it fits. It must never be placed."""
    whole = msgspec.json.decode(raw)
    outline = {
        part: {name: value for name, value in whole.get(part, {}).items() if name in names}
        for part, names in _FIELDS.items()
    }
    return parse_pod(msgspec.convert(outline, api.Pod))
