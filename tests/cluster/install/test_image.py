"""Builds the Dockerfile with buildah and runs the result. Needs root, buildah and debootstrap.

The base is a minimal Debian with Python, made once and kept, so that no registry is needed.
"""

import json
import os
import re
import ssl
import tempfile
from importlib.metadata import distributions
from pathlib import Path

import pytest

from spread_scheduler.sandbox.binaries import install
from tests.chart.rendering import PROJECT, run
from tests.cluster.install import duties
from tests.cluster.install.release import Release
from tests.cluster.install.replica import Image

pytestmark = pytest.mark.image

BASE = "localhost/debian-python:bookworm"
BUILT = "localhost/spread-scheduler:test"


def buildah(*arguments):
    store = install().parents[1] / "images"
    storage = f"--root={store / 'root'}", f"--runroot={store / 'run'}", "--storage-driver=vfs"
    return run("buildah", *storage, *arguments, env={"BUILDAH_ISOLATION": "chroot"}).strip()


def make_base():
    with tempfile.TemporaryDirectory() as folder:
        packages = "--include=python3,python3-venv,ca-certificates"
        run("debootstrap", "--variant=minbase", packages, "bookworm", f"{folder}/root")
        container = buildah("from", "scratch")
        buildah("add", container, f"{folder}/root", "/")
        buildah("commit", "--rm", container, BASE)


@pytest.fixture(scope="module")
def image():
    assert os.geteuid() == 0, "building and entering the image needs root"
    if BASE not in buildah("images", "--format={{.Name}}:{{.Tag}}").split():
        make_base()
    # pip must trust whatever this machine trusts.
    bundle = ssl.get_default_verify_paths().cafile
    trust = f"--volume={bundle}:/etc/ssl/certs/ca-certificates.crt:ro"
    base = f"--build-arg=BASE_IMAGE={BASE}"
    buildah("build", "--pull-never", base, trust, f"--tag={BUILT}", PROJECT)
    config = json.loads(buildah("inspect", "--type=image", BUILT))["OCIv1"]["config"]
    container = buildah("from", "--pull-never", BUILT)
    env = dict(variable.split("=", 1) for variable in config["Env"])
    yield Image(Path(buildah("mount", container)), env, config["User"])
    buildah("rm", container)
    buildah("rmi", BUILT)


def canonical(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def test_the_image_holds_pinned_packages_and_no_tools(image):
    pins = re.findall(r"^(\S+)==(\S+)$", (PROJECT / "constraints.txt").read_text(), re.MULTILINE)
    folders = [str(path) for path in image.root.glob("opt/*/lib/python3*/site-packages")]
    installed = {canonical(d.name): d.version for d in distributions(path=folders)}
    assert installed.pop("spread-scheduler")
    assert installed.items() <= {canonical(name): version for name, version in pins}.items()
    assert not installed.keys() & {"py-rattler", "pytest"}

    on_path = [image.root / folder.lstrip("/") for folder in image.env["PATH"].split(":")]
    programs = {program.name for folder in on_path for program in folder.iterdir()}
    assert "spread-scheduler" in programs
    assert not programs & {"pip", "pip3", "cc", "gcc", "make"}


def test_the_image_does_all_its_work_unprivileged_and_read_only(
    image, plane, kubelet, start, audit
):
    release = Release(plane).install()
    leader, standby = start(release, image)
    process = Path(f"/proc/{leader.pid}")
    assert "Uid:\t65532\t65532" in (process / "status").read_text()
    assert os.statvfs(process / "root" / "tmp").f_flag & os.ST_RDONLY
    duties.does_all_its_work_with_just_its_rights(release, leader, standby, audit)
