"""Runs a kubeconfig's credential plugin as kubectl does.

The kubernetes package has its own runner, which hides the plugin's prompts, ignores
provideClusterInfo, and goes on without credentials when the plugin fails.
"""

import asyncio
import math
import os
import time
from base64 import b64encode
from datetime import datetime
from pathlib import Path
from subprocess import DEVNULL, PIPE

import msgspec

from spread_scheduler.kube.kubeconfig import Context, Fields

_EXTENSION = "client.authentication.k8s.io/exec"
_CLUSTER_FIELDS = (
    "server",
    "tls-server-name",
    "insecure-skip-tls-verify",
    "certificate-authority-data",
    "proxy-url",
    "disable-compression",
)


class _Status(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: datetime | None = None


class _ExecCredential(msgspec.Struct, rename="camel"):
    api_version: str
    status: _Status


async def run_plugin(context: Context) -> tuple[Fields, float]:
    """The credentials as a kubeconfig's user, and the seconds after which to ask again."""
    plugin = context.user["exec"]
    for key in ("command", "apiVersion"):
        if not plugin.get(key):
            raise ValueError(f"its exec plugin has no {key}")
    name = f"exec plugin {plugin['command']}"
    try:
        answer = msgspec.json.decode(await _output(plugin, context.cluster), type=_ExecCredential)
    except msgspec.DecodeError as error:
        raise ValueError(f"{name} printed no ExecCredential: {error}") from error
    if answer.api_version != plugin["apiVersion"]:
        raise ValueError(f"{name} answered as {answer.api_version}, not {plugin['apiVersion']}")

    status = answer.status
    user = {"token": status.token} if status.token else {}
    if status.client_certificate_data and status.client_key_data:
        user["client-certificate-data"] = _base64(status.client_certificate_data.encode())
        user["client-key-data"] = _base64(status.client_key_data.encode())
    if not user:
        raise ValueError(f"{name} gave neither a token nor a certificate with its key")
    if status.expiration_timestamp is None:
        return user, math.inf
    return user, max((status.expiration_timestamp.timestamp() - time.time()) * 0.8, 1.0)


async def _output(plugin: Fields, cluster: Fields) -> bytes:
    """The plugin writes to our stderr, where a person sees its prompts as they come."""
    command, mode = plugin["command"], plugin.get("interactiveMode")
    interactive = mode != "Never" and os.isatty(0)
    if mode == "Always" and not interactive:
        raise ValueError(f"exec plugin {command} needs a terminal on standard input")
    spec: Fields = {"interactive": interactive}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = _cluster_info(cluster)
    info = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    env = os.environ | {variable["name"]: variable["value"] for variable in plugin.get("env") or ()}
    env["KUBERNETES_EXEC_INFO"] = msgspec.json.encode(info).decode()
    try:
        process = await asyncio.create_subprocess_exec(
            command,
            *plugin.get("args") or (),
            env=env,
            stdin=0 if interactive else DEVNULL,
            stdout=PIPE,
            stderr=2,
        )
    except OSError as error:
        hint = f". {plugin['installHint']}" if plugin.get("installHint") else ""
        raise ValueError(f"cannot run exec plugin {command}: {error.strerror}{hint}") from error
    try:
        output, _ = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
    if process.returncode:
        raise ValueError(f"exec plugin {command} failed with exit code {process.returncode}")
    return output


def _cluster_info(cluster: Fields) -> Fields:
    info = {key: cluster[key] for key in _CLUSTER_FIELDS if cluster.get(key)}
    if file := cluster.get("certificate-authority"):
        info.setdefault("certificate-authority-data", _base64(Path(file).read_bytes()))
    extensions = {each["name"]: each["extension"] for each in cluster.get("extensions", ())}
    return info | {"config": extensions.get(_EXTENSION)}


def _base64(data: bytes) -> str:
    return b64encode(data).decode()
