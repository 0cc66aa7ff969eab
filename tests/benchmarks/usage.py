"""What a process has used, as Linux counts it."""

import os
import re
from pathlib import Path


def cpu_seconds(process):
    """User and system time of all its threads, since it was started."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def resident_mib(process):
    return _mib(process, "VmRSS")


def peak_mib(process):
    return _mib(process, "VmHWM")


def _mib(process, field):
    process.require_running()
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+) kB", status)[1]) / 1024
