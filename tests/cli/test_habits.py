"""What people expect of any command that stands beside kubectl."""

import json
import os
import subprocess

import pytest

from spread_scheduler.manifests.documents import MAX_BYTES
from spread_scheduler.sandbox.ports import reserved_port
from tests import objects as o
from tests.cli.commands import (
    EXAMPLE,
    PROGRAM,
    answer,
    dump,
    invoke,
    launch,
    refusal,
    replicas,
    text,
)


def test_help_imports_nothing_heavy():
    result = launch("simulate", "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "Examples:" in result.stdout
    assert imported & {"click", "numpy", "kopf", "rich", "kubernetes", "yaml"} == {"click"}


def test_the_shell_completes_flags():
    words = {"COMP_WORDS": "main simulate --dr", "COMP_CWORD": "2"}
    assert text(env={"_MAIN_COMPLETE": "bash_complete", **words}) == "plain,--drain\n"


def test_a_closed_pipe_is_met_in_silence():
    reading, writing = os.pipe()
    os.close(reading)
    command = [*PROGRAM, "report", "-f", EXAMPLE, "-o", "json"]
    result = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, timeout=120)
    os.close(writing)
    assert (result.returncode, result.stderr) == (141, b"")


def test_colour_is_for_a_terminal_that_wants_it():
    assert "\x1b[" in text("report", "-f", EXAMPLE, color=True, env={"NO_COLOR": None})
    assert "\x1b[" not in text("report", "-f", EXAMPLE, color=True, env={"NO_COLOR": "1"})
    assert "\x1b[" not in text("report", "-f", EXAMPLE)


@pytest.mark.parametrize(
    "command",
    [
        ["report"],
        ["explain"],
        ["simulate", "--drain", "n"],
        ["report", "-o", "json"],
        ["report", "-n", "x"],
    ],
)
def test_names_are_printed_as_text(command):
    odd = "[bold]\x1b[2J\x9b\n"
    pods = [*replicas(odd, "n n"), o.pod(odd, cpu="99")]
    if "-n" in command:
        pods.append(o.pod(odd, cpu="wrong"))
    cluster = [o.node("n", odd), o.node("m", "b"), pods]
    output = invoke(*command, on=cluster, color=True, env={"NO_COLOR": None}).output
    assert "[bold]\\" in output
    assert not any(control in output for control in ("\x1b[2J", "\x9b"))


def test_a_folder_is_read_as_kubectl_reads_it(tmp_path):
    (tmp_path / "within").mkdir()
    (tmp_path / "nodes.yml").write_text(dump(o.node("n")))
    (tmp_path / "notes.txt").write_text("not a manifest")
    (tmp_path / "within" / "pod.json").write_text(dump(o.pod("p")))
    assert answer("explain", "-f", tmp_path)["items"] == []
    assert answer("explain", "-Rf", tmp_path)["items"][0]["chosen"] == "n"


def test_the_namespace_flag_places_manifests_that_name_none():
    pod = o.pod("p")
    del pod["metadata"]["namespace"]
    assert answer("explain", "-n", "shop", on=[o.node("n"), pod])["items"][0]["pod"] == "shop/p"


def test_input_that_cannot_be_had_gets_one_line(tmp_path):
    huge = tmp_path / "huge.json"
    assert refusal("report", "-f", huge) == f"{huge}: No such file or directory"
    with huge.open("wb") as sparse:
        sparse.truncate(MAX_BYTES + 1)
    assert refusal("report", "-f", huge) == f"{huge}: larger than 4 GiB, the limit for JSON"
    huge.unlink()
    assert "no object" in refusal("report", "-f", "-", input="kind: Secret")
    assert "standard input is empty" in refusal("report", "-f", EXAMPLE, "-f", "-", input="")
    assert "drop --kubeconfig" in refusal("report", "-f", EXAMPLE, "--context", "x")


def test_a_server_that_is_down_gets_one_line(tmp_path):
    with reserved_port() as port:
        cluster = {"name": "c", "cluster": {"server": f"https://127.0.0.1:{port}"}}
        context = {"name": "down", "context": {"cluster": "c"}}
        (tmp_path / "config").write_text(json.dumps({"clusters": [cluster], "contexts": [context]}))
        result = launch("explain", "--kubeconfig", tmp_path / "config", "--context", "down")
    [line] = result.stderr.splitlines()
    assert result.returncode == 2
    assert line.startswith(f"Error: no reply from https://127.0.0.1:{port}")


def test_a_missing_kubeconfig_gets_one_line(tmp_path):
    result = launch("report", "--kubeconfig", tmp_path / "none")
    assert result.returncode == 2
    assert result.stderr == f"Error: kubeconfig {tmp_path / 'none'} is missing or empty\n"
