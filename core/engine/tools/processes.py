"""Finds and ends the subprocesses that tools have started."""

import atexit
import ctypes
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

_PR_SET_CHILD_SUBREAPER = 36


def descendants() -> set[psutil.Process]:
    return set(psutil.Process().children(recursive=True))


def started_by_thread(native_id: int | None) -> set[psutil.Process]:
    """A thread's subprocesses and theirs. Only Linux tells them from other threads'."""
    found: set[psutil.Process] = set()
    with suppress(OSError):
        for pid in Path(f"/proc/self/task/{native_id}/children").read_text().split():
            found |= family(int(pid))
    return found


def family(pid: int) -> set[psutil.Process]:
    try:
        process = psutil.Process(pid)
        return {process, *process.children(recursive=True)}
    except psutil.Error:
        return set()


def kill_all(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def leave_none_behind() -> None:
    """At exit, end every subprocess that is started from now on."""
    if sys.platform == "linux":
        # Otherwise a daemon, whose own parent has exited, would be no descendant.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    inherited = descendants()
    atexit.register(lambda: kill_all(descendants() - inherited))
