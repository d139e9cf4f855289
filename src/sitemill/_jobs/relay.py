"""Jobs in a forked process.

A fork copies Polars' thread pool but not its threads, so the child's first query would wait for ever. There a job runs
in a fresh interpreter instead. This module loads with the package, to see forks happen, so it imports little.
"""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

_FORKED_WITHOUT_EXEC = 0x40  # PF_FORKNOEXEC, in the flags of /proc/self/stat.


def _is_a_fork() -> bool:
    if sys.platform == "linux" and os.path.exists("/proc/self/stat"):
        with open("/proc/self/stat", "rb") as stat:
            return bool(int(stat.read().rpartition(b")")[2].split()[6]) & _FORKED_WITHOUT_EXEC)
    pools = [sys.modules.get(f"{name}.process") for name in ("multiprocessing", "billiard")]
    return any(pool and pool.current_process().name != "MainProcess" for pool in pools)


def _after_fork() -> None:
    global _polars_is_inherited
    _polars_is_inherited = "polars" in sys.modules


_polars_is_inherited = False
if hasattr(os, "register_at_fork"):
    _polars_is_inherited = "polars" in sys.modules and _is_a_fork()
    os.register_at_fork(after_in_child=_after_fork)


@functools.cache
def relayed(job: Callable[..., Any]) -> Callable[..., Any]:
    """The same job, safe to call in a forked process."""

    @functools.wraps(job)
    def call(*arguments: Any, **options: Any) -> Any:
        if not _polars_is_inherited:
            return job(*arguments, **options)
        from .relay_process import run_elsewhere

        return run_elsewhere(job, arguments, options)

    call.__module__ = "sitemill"  # Where pickle will look for it, as when it is given to a pool.
    return call
