"""Impersonation and credential plugins, beside kubectl with the same kubeconfig."""

import json
import sys
from subprocess import Popen

import pytest

from spread_scheduler.kube.client import LoginError
from spread_scheduler.sandbox.manifests import SCHEDULER_NAME
from spread_scheduler.service.intake.kopf_operator import run_operator
from tests.chart.rendering import tool
from tests.cluster.kube.kubeconfigs import kubeconfig, plugin, token_of
from tests.cluster.observe import eventually

REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


def with_script(folder, user, line):
    """Has the plugin run a line of shell before it answers."""
    first, rest = (folder / "plugin").read_text().split("\n", 1)
    (folder / "plugin").write_text(f"{first}\n{line}\n{rest}")
    user["exec"]["interactiveMode"] = "IfAvailable"
    return user


def test_impersonation_gives_the_user_that_kubectl_gets(plane, loop, tmp_path):
    user = {"token": token_of(plane, "admin"), "as": "jo", "as-uid": "7", "as-groups": ["a", "b"]}
    file = kubeconfig(plane, tmp_path, user | {"as-user-extra": {"example.com/why": ["x", "y"]}})
    ours = json.loads(loop.run(loop.connect(file).request("POST", REVIEWS, body={})))["status"]
    assert (
        ours == json.loads(tool("kubectl", "auth", "whoami", "-ojson", kubeconfig=file))["status"]
    )
    assert ours["userInfo"]["groups"][:2] == ["a", "b"]


def test_kopf_impersonates_too(plane, loop, tmp_path, caplog):
    file = kubeconfig(plane, tmp_path, {"token": token_of(plane, "admin"), "as": "jo"})
    loop.start(run_operator(loop.connect(file), SCHEDULER_NAME, print))
    eventually(lambda: 'User "jo" cannot list' in caplog.text)


def test_groups_cannot_be_impersonated_without_a_user(plane, loop, tmp_path):
    with pytest.raises(LoginError, match="without as"):
        loop.connect(kubeconfig(plane, tmp_path, {"token": "t", "as-groups": ["a"]}))


@pytest.mark.parametrize("provide", [True, False])
def test_a_plugin_is_told_what_kubectl_tells_it(plane, loop, tmp_path, provide):
    told = tmp_path / "told"
    user = plugin(tmp_path, token=token_of(plane, "admin"))
    user = with_script(tmp_path, user, f"""printf %s "$KUBERNETES_EXEC_INFO" > '{told}'""")
    user["exec"] |= {"provideClusterInfo": provide, "interactiveMode": "Never"}
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "x"}}
    cluster = {"tls-server-name": "kubernetes", "extensions": [extension]}
    file = kubeconfig(plane, tmp_path, user, cluster)
    loop.connect(file)
    ours = json.loads(told.read_text())
    told.unlink()
    tool("kubectl", "auth", "whoami", kubeconfig=file)
    assert ours == json.loads(told.read_text())
    assert ("cluster" in ours["spec"]) == provide


def test_a_plugins_prompt_shows_while_it_waits(plane, loop, tmp_path, capfd):
    done = tmp_path / "done"
    waits = f"echo 'enter the code 1234' >&2; until [ -e '{done}' ]; do sleep 0.05; done"
    user = with_script(tmp_path, plugin(tmp_path, token=token_of(plane, "admin")), waits)
    report = [sys.executable, "-m", "spread_scheduler", "report"]
    with Popen([*report, f"--kubeconfig={kubeconfig(plane, tmp_path, user)}"]) as command:
        try:
            eventually(lambda: "enter the code 1234" in capfd.readouterr().err)
        finally:
            done.touch()
    assert command.returncode == 0


def test_a_missing_plugin_comes_with_its_install_hint(plane, loop, tmp_path):
    user = plugin(tmp_path)
    user["exec"] |= {"command": "./absent", "installHint": "Get it\nfrom your cloud."}
    with pytest.raises(LoginError, match="Get it from your cloud"):
        loop.connect(kubeconfig(plane, tmp_path, user))


@pytest.mark.parametrize("field", ["token", "tokenFile"])
def test_a_users_own_token_comes_before_its_plugin(plane, loop, tmp_path, who_am_i, field):
    token = token_of(plane, "tester")
    (tmp_path / "token").write_text(token)
    user = with_script(tmp_path, plugin(tmp_path, token=token_of(plane, "admin")), "")
    file = kubeconfig(plane, tmp_path, user | {field: token if field == "token" else "token"})
    theirs = json.loads(tool("kubectl", "auth", "whoami", "-ojson", kubeconfig=file))["status"]
    assert theirs["userInfo"]["username"] == "tester"
    assert who_am_i(loop.connect(file)) == "tester"
    assert not (tmp_path / "runs").exists()
