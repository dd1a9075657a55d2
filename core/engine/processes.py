"""Finds and ends the subprocesses that tools have started."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil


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
