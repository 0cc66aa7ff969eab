"""scripts/release with the real Helm. Docker is a stand-in that notes its arguments."""

import os
import shutil

import pytest

from spread_scheduler.sandbox.binaries import install
from tests.chart.rendering import PROJECT, CommandFailed, run, tool


def test_the_packaged_chart_runs_the_image_that_was_built(tmp_path):
    for folder in ("scripts", "charts"):
        shutil.copytree(PROJECT / folder, tmp_path / folder)
    (tmp_path / "docker").write_text('#!/bin/sh\necho "$@" > "$0.log"\n')
    (tmp_path / "docker").chmod(0o755)
    path = os.pathsep.join([str(tmp_path), str(install()), os.environ["PATH"]])

    run(tmp_path / "scripts" / "release", "registry.example.com:5000/team/", env={"PATH": path})

    arguments = (tmp_path / "docker.log").read_text().split()
    flags = dict(zip(arguments[2::2], arguments[3::2], strict=False))
    assert flags["--platform"] == "linux/amd64,linux/arm64"
    assert flags["--output"].startswith("type=oci,dest=dist/")
    assert flags["--tag"].startswith("registry.example.com:5000/team/spread-scheduler:")
    [package] = (tmp_path / "dist").glob("*.tgz")
    assert f'image: "{flags["--tag"]}"' in tool("helm", "template", package)


def test_a_missing_registry_gets_the_usage():
    with pytest.raises(CommandFailed, match="usage: scripts/release"):
        run(PROJECT / "scripts" / "release", "--push")
