import os
import subprocess
import sys

from spread_scheduler.sandbox.ports import LOOPBACK, reserved_port

INSTALL = """
from spread_scheduler.sandbox.binaries import SandboxError, install
try:
    install()
except SandboxError as error:
    print(error)
"""


def install_with(**env):
    own = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    return subprocess.check_output([sys.executable, "-c", INSTALL], env=own | env, text=True)


def test_without_a_network_it_says_so_and_leaves_no_half_install(tmp_path):
    with reserved_port() as closed:
        said = install_with(XDG_CACHE_HOME=str(tmp_path), HTTPS_PROXY=f"http://{LOOPBACK}:{closed}")

    [line] = said.splitlines()
    assert line.startswith("cannot download Kubernetes from conda-forge: ")
    assert [path.name for path in (tmp_path / "spread-scheduler").iterdir()] == ["lock"]


def test_a_cache_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()

    said = install_with(XDG_CACHE_HOME=str(tmp_path / "file"))

    assert said.startswith(f"cannot install into {tmp_path / 'file'}")
