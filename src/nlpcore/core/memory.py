"""How much memory a job may use."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from nlpcore.core.checks import check_integer

# Of the machine or the container. The rest is for the caller's own data and the page cache.
DEFAULT_SHARE = 0.75

# Where the system does not say how much it has.
_ASSUMED_MEMORY = 8 << 30

_LEAST = 64 << 10
_SIZE = re.compile(r"(\d+\.?\d*)\s*(?:([kmgt])i?b?|(%)|b?)", re.IGNORECASE)

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


def memory_budget(option: int | str | None) -> int:
    """Bytes, from a number of them, a size such as ``"512M"`` or ``"50%"``, or None."""
    if option is None:
        return int(DEFAULT_SHARE * memory_limit())
    if isinstance(option, str):
        if not (size := _SIZE.fullmatch(option.strip())):
            raise ValueError(f"memory must be a size such as 512M, 4G or 50%, not {option!r}")
        unit = memory_limit() / 100 if size[3] else 1024 ** " kmgt".index((size[2] or " ").lower())
        option = int(float(size[1]) * unit)
    return check_integer("memory, in bytes,", option, _LEAST)


def memory_limit() -> int:
    """The least of the machine's memory and the limits on this process."""
    limits = [*_cgroup_limits()]
    try:
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    except (AttributeError, ValueError):
        limits.append(_ASSUMED_MEMORY)
    with suppress(ImportError):
        import resource

        # Libraries and thread stacks take address space that is never used.
        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0] // 2)
    return min(limit for limit in limits if limit > 0)


def _cgroup_limits() -> Iterator[int]:
    """Those of this process's groups and their ancestors, in versions 1 and 2."""
    groups = ["/"]
    with suppress(OSError):
        groups += [line.split(":", 2)[2] for line in _OWN_CGROUPS.read_text().splitlines()]
    for group in {folder for name in groups for folder in (Path(name), *Path(name).parents)}:
        for file in (f".{group}/memory.max", f"memory{group}/memory.limit_in_bytes"):
            with suppress(OSError, ValueError):  # no such group, or a limit of "max"
                yield int((_CGROUPS / file).read_text())
