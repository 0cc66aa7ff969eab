"""Finds promtool, or fetches it once. conda-forge's Prometheus comes without it, so this is
Debian's or Ubuntu's, unpacked beside the other programs and not installed."""

import os
import shutil
import tempfile
from pathlib import Path

from tests.chart.rendering import run


def promtool():
    if on_path := shutil.which("promtool"):
        return Path(on_path)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    program = cache / "spread-scheduler" / "promtool"
    if not program.exists():
        assert shutil.which("apt-get"), "put promtool, which comes with Prometheus, on the PATH"
        program.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=program.parent) as folder:
            _unpack(Path(folder)).rename(program)
    return program


def _unpack(folder):
    """With package lists of its own, so that it needs no root and leaves the system's alone."""
    (folder / "lists" / "partial").mkdir(parents=True)
    apt = "apt-get", f"-oDir::State::Lists={folder}/lists", f"-oDir::Cache={folder}"
    run(*apt, "update")
    is_apart = run("apt-cache", *apt[1:], "search", "--names-only", "^promtool$")
    run("env", f"--chdir={folder}", *apt, "download", "promtool" if is_apart else "prometheus")
    [package] = folder.glob("*.deb")
    run("dpkg-deb", "--extract", package, folder / "files")
    return folder / "files" / "usr" / "bin" / "promtool"
