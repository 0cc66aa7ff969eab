"""Kubeconfigs that reach the control plane with any kind of user."""

import json


def token_of(plane, user):
    return json.loads(plane.user_kubeconfig(user).read_text())["users"][0]["user"]["token"]


def plugin(folder, **status):
    """A user whose plugin, named relative to the kubeconfig, answers with `status`."""
    version = "client.authentication.k8s.io/v1"
    answer = {"apiVersion": version, "kind": "ExecCredential", "status": status}
    (folder / "answer").write_text(json.dumps(answer))
    (folder / "plugin").write_text(f"#!/bin/sh\necho >> '{folder}/runs'\ncat '{folder}/answer'\n")
    (folder / "plugin").chmod(0o755)
    return {"exec": {"apiVersion": version, "command": "./plugin"}}


def kubeconfig(plane, folder, user, cluster=None, name="test"):
    direct = {"server": plane.server, "certificate-authority": str(plane.certificate)}
    config = {
        "clusters": [{"name": name, "cluster": direct | (cluster or {})}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "current-context": name,
    }
    (folder / name).write_text(json.dumps(config))
    return folder / name
