"""What a process has used, as Linux counts it."""

import os
import re
from pathlib import Path


def cpu_seconds(process):
    """User and system time of all its threads, since it was started."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def resident_mib(process):
    return _mib(_status(process), "VmRSS")


def peak_mib(process):
    return _mib(_status(process), "VmHWM")


def available_mib():
    return _mib(Path("/proc/meminfo"), "MemAvailable")


def _status(process):
    process.require_running()
    return Path(f"/proc/{process.pid}/status")


def _mib(file, field):
    return int(re.search(rf"{field}:\s+(\d+) kB", file.read_text())[1]) / 1024
