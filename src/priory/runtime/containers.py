"""The memory and processor time that Linux's control groups, of either version, allow."""

import math
import os
from collections.abc import Iterator
from functools import cache

_MEMBERSHIP = "/proc/self/cgroup"
_ROOT = "/sys/fs/cgroup"


@cache
def allowed_memory() -> float:
    """In bytes, or infinity."""
    limits = [
        _numbers(folder, "memory.max", "memory.limit_in_bytes") for folder in _folders("memory")
    ]
    return min((limit[0] for limit in limits if limit), default=math.inf)


@cache
def allowed_cores() -> float:
    """How many cores' time the quota amounts to, or infinity."""
    quotas = [
        _numbers(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        for folder in _folders("cpu")
    ]
    return min((quota[0] / quota[1] for quota in quotas if len(quota) == 2), default=math.inf)


def _folders(controller: str) -> Iterator[str]:
    """The process's group and all above it. A container sees its own group as the top one."""
    for line in _read(_MEMBERSHIP).splitlines() or ["0::/"]:
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            top = os.path.join(_ROOT, controller) if controllers else _ROOT
            steps = group.split("/")
            yield from (os.path.join(top, *steps[: depth + 1]) for depth in range(len(steps)))


def _numbers(folder: str, *names: str) -> list[int]:
    """The positive numbers in these files. No limit is written as "max" or as -1."""
    words = [word for name in names for word in _read(os.path.join(folder, name)).split()]
    return [int(word) for word in words if word.isdecimal() and int(word)]


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""
