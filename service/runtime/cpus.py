"""How many cores this process may use. Libraries count the host's, and then a container's quota throttles them."""

import os
from pathlib import Path


def cpu_limit(cgroup: Path = Path("/sys/fs/cgroup")) -> int | None:
    """None if every core of the machine may be used."""
    cores = os.cpu_count() or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else cores
    # cgroup v2, then v1. Either spells out a quota and a period.
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        if all((cgroup / name).is_file() for name in names):
            quota, period = " ".join((cgroup / name).read_text("utf-8") for name in names).split()
            if quota not in ("max", "-1"):
                allowed = min(allowed, max(int(quota) // int(period), 1))
    return allowed if allowed < cores else None
