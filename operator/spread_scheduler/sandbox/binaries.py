"""Fetches etcd, the Kubernetes servers, kubectl and helm from conda-forge, once a user."""

import asyncio
import fcntl
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from spread_scheduler.sandbox.errors import SandboxError

_USUAL_VERSION = "1.34.3"
# For the tests on other versions. kubectl stays as it is, since conda-forge has few of it.
KUBERNETES_VERSION = os.environ.get("SANDBOX_KUBERNETES_VERSION") or _USUAL_VERSION
_PACKAGES = (
    f"kubernetes-server =={KUBERNETES_VERSION}",
    f"kubernetes-client =={_USUAL_VERSION}",
    "kubernetes-helm",
    "etcd",
)


def is_at_least(version: str) -> bool:
    """Whether the sandbox's Kubernetes is this version, such as "1.34", or a later one."""
    ours, wanted = (list(map(int, each.split("."))) for each in (KUBERNETES_VERSION, version))
    return ours >= wanted


def binary(name: str) -> Path:
    return install() / name


def install() -> Path:
    """Returns the folder that holds the programs, and downloads them if it is not there."""
    return _installed("Kubernetes", KUBERNETES_VERSION, _PACKAGES)


def python(version: str) -> Path:
    """Another Python, such as 3.14, to run the tests with."""
    return _installed("Python", version, [f"python ={version}", "python-gil"]) / "python"


def helm(version: str) -> Path:
    """Another Helm, such as 3.19.0, to run the tests with."""
    return _installed("Helm", version, [f"kubernetes-helm =={version}"]) / "helm"


def _installed(title: str, version: str, packages: Sequence[str]) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    prefix = cache / "spread-scheduler" / f"{title.lower()}-{version}"
    if not prefix.exists():
        try:
            _install_once(prefix, title, version, packages)
        except OSError as error:
            raise SandboxError(f"cannot install into {prefix}: {error}") from error
    return prefix / "bin"


def _install_once(prefix: Path, title: str, version: str, packages: Sequence[str]) -> None:
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if prefix.exists():
            return
        staging = prefix.parent / "staging"
        shutil.rmtree(staging, ignore_errors=True)
        try:
            asyncio.run(_download(staging, prefix, title, version, packages))
            (staging / "prefix").rename(prefix)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


async def _download(
    staging: Path, prefix: Path, title: str, version: str, packages: Sequence[str]
) -> None:
    try:
        import rattler
        from rattler.exceptions import GatewayError, InstallerError, SolverError
    except ImportError as error:
        raise SandboxError(
            "the local control plane needs the demo extra: in a checkout, run pip install '.[demo]'"
        ) from error

    print(f"Downloading {title} {version} into {prefix}, once", file=sys.stderr)
    try:
        records = await rattler.solve(
            ["conda-forge"],
            packages,
            gateway=rattler.Gateway(cache_dir=staging / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records,
            staging / "prefix",
            cache_dir=staging / "packages",
            alternative_target_prefix=prefix,
        )
    except (GatewayError, InstallerError, SolverError) as error:
        cause = " ".join(str(error).split())
        raise SandboxError(f"cannot download {title} from conda-forge: {cause}") from error
