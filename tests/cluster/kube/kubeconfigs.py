"""Kubeconfigs that reach the control plane with any kind of user."""

import json


def token_of(plane, user):
    return json.loads(plane.user_kubeconfig(user).read_text())["users"][0]["user"]["token"]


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
