"""Only the API server's own answer shows that a pod has changed or gone."""

import msgspec
import pytest

from spread_scheduler.kube.client import ApiError
from spread_scheduler.kube.pods import delete_victim, revoke_binds, still_waits, write_rank
from spread_scheduler.model import api as wire
from spread_scheduler.model.pod import parse_pod
from spread_scheduler.sandbox.manifests import pod

CALLS = {
    "delete_victim": lambda client, web: delete_victim(client, web, "ours", lambda: True),
    "revoke_binds": lambda client, web: revoke_binds(client, web, "why", lambda: True),
    "write_rank": lambda client, web: write_rank(client, web, 1, lambda: True),
    "still_waits": still_waits,
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_gateways_404_does_not_mean_that_the_pod_is_gone(api, loop, client, proxy, call):
    api.create(pod("web"))
    web = parse_pod(msgspec.convert(api.get("Pod", "web"), wire.Pod))

    proxy.answer(404, "/pods/web", text='route "api" not found')
    with pytest.raises(ApiError, match="route"):
        loop.run(call(client, web))

    api.delete("Pod", "web")
    assert loop.run(call(client, web)) is False
