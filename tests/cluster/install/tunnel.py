"""Carries the API server's calls to a Service, as Konnectivity and kube-proxy would.

It changes no object, so Helm finds a release as it left it.
"""

import asyncio
import json
from contextlib import closing, suppress

CONFIGURATION = "MutatingWebhookConfiguration", "spread-scheduler.spread-scheduler"


class Tunnel:
    def __init__(self, folder):
        self._socket = folder / "tunnel"
        self._routes = {}
        transport = {"uds": {"udsName": str(self._socket)}}
        connection = {"proxyProtocol": "HTTPConnect", "transport": transport}
        configuration = {
            "apiVersion": "apiserver.k8s.io/v1beta1",
            "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": "cluster", "connection": connection}],
        }
        (folder / "egress.json").write_text(json.dumps(configuration))
        self.flags = [f"--egress-selector-config-file={folder / 'egress.json'}"]

    def route(self, api, replica):
        """Leads the Service that the webhooks name to this replica. Holds for new connections."""
        target = api.get(*CONFIGURATION)["webhooks"][0]["clientConfig"]["service"]
        service = api.get("Service", target["name"], target["namespace"])
        ports = {each["name"]: each["containerPort"] for each in replica.container["ports"]}
        for port in service["spec"]["ports"]:
            address = f"{service['spec']['clusterIP']}:{port['port']}"
            self._routes[address] = replica.ip, ports[port["targetPort"]]

    async def serve(self):
        async with await asyncio.start_unix_server(self._connect, self._socket) as server:
            await server.serve_forever()

    async def _connect(self, reader, writer):
        with closing(writer), suppress(OSError, asyncio.IncompleteReadError):
            _, address, *_ = (await reader.readuntil(b"\r\n\r\n")).decode().split()
            if address not in self._routes:  # as kube-proxy does for a Service with no endpoint
                writer.write(b"HTTP/1.1 502 connection refused\r\n\r\n")
                return
            replies, requests = await asyncio.open_connection(*self._routes[address])
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await asyncio.gather(_copy(reader, requests), _copy(replies, writer))


async def _copy(reader, writer):
    with closing(writer), suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
