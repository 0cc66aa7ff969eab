"""Two small programs for the admission scenario, so that its own work does not delay a reply.

`serve PORT FOLDER` is a webhook that decides nothing. `ask FOLDER PORT...` sends the same review to
each port in turn, and prints the port, the time, the milliseconds taken, and 1 for a patch.
"""

import asyncio
import gc
import ssl
import sys
import time

import aiohttp
import msgspec
import uvloop
from aiohttp import web

from spread_scheduler.sandbox.ports import LOOPBACK
from tests.benchmarks.populations import web_pod, web_row

PAUSE_SECONDS = 0.02


def serve(port, folder):
    async def assign(request):
        await request.read()
        return web.json_response({"response": {"patch": "none"}})

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(f"{folder}/tls.crt", f"{folder}/tls.key")
    app = web.Application()
    app.router.add_post("/assign", assign)
    web.run_app(app, host=LOOPBACK, port=int(port), ssl_context=tls, loop=uvloop.new_event_loop())


async def ask(folder, *ports):
    tls = ssl.create_default_context(cafile=f"{folder}/ca.crt")
    pod = web_pod(**web_row(0))
    pod["spec"]["schedulerName"] = "default-scheduler"
    request = {"uid": "1", "operation": "CREATE", "object": pod, "userInfo": {"username": "bench"}}
    request["resource"] = {"group": "", "version": "v1", "resource": "pods"}
    body = msgspec.json.encode({"apiVersion": "admission.k8s.io/v1", "request": request})

    async def once(port):
        sent = time.monotonic()
        try:
            url = f"https://{LOOPBACK}:{port}/assign"
            async with session.post(url, data=body, ssl=tls) as reply:
                assigned = "patch" in (await reply.json())["response"]
        except aiohttp.ClientError:
            assigned = False
        print(port, sent, 1000 * (time.monotonic() - sent), int(assigned), flush=True)

    gc.disable()
    async with aiohttp.ClientSession() as session, asyncio.TaskGroup() as group:
        while True:
            for port in ports:
                group.create_task(once(port))
                await asyncio.sleep(PAUSE_SECONDS / len(ports))


if __name__ == "__main__":
    role, *arguments = sys.argv[1:]
    if role == "serve":
        serve(*arguments)
    else:
        uvloop.run(ask(*arguments))
