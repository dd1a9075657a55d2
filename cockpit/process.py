"""What only the command may change: the standard streams, signals, settings and the exit."""

import asyncio
import atexit
import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NoReturn, TextIO, TypeVar

Result = TypeVar("Result")

_GRACE_SECONDS = 2
"""How long an ending command waits for the tasks, and then the threads, that tools left behind."""
_ENDING_SIGNALS = [signal.SIGINT, signal.SIGTERM]
if hasattr(signal, "SIGHUP"):
    _ENDING_SIGNALS.append(signal.SIGHUP)
_claimed: TextIO | None = None


def stdout() -> TextIO:
    return _claimed or sys.stdout


def claim_stdout() -> None:
    """From now on, whatever else prints goes to standard error, from C or a subprocess too."""
    global _claimed
    if _claimed is None:
        sys.stdout.flush()
        _claimed = os.fdopen(
            os.dup(1), "w", encoding=sys.stdout.encoding, errors="backslashreplace"
        )
        os.dup2(2, 1)
        sys.stdout = sys.stderr


def release_stdout() -> None:
    """For a program that takes this one's place."""
    if _claimed:
        os.dup2(_claimed.fileno(), 1)


@contextmanager
def private_terminal() -> Iterator[None]:
    """Textual keeps the terminal, and all other code gets the null device."""
    with (
        open(os.devnull, "r+b") as nowhere,  # noqa: PTH123
        os.fdopen(os.dup(0)) as keys,
        os.fdopen(os.dup(stdout().fileno()), "w", encoding="utf-8", errors="replace") as screen,
        ExitStack() as undo,
    ):
        # Textual reads and writes these three, whatever `sys.stdout` has become.
        for_textual = {"__stdin__": keys, "__stdout__": screen, "__stderr__": screen}
        for name, stream in for_textual.items():
            undo.callback(setattr, sys, name, getattr(sys, name))
            setattr(sys, name, stream)
        for descriptor in (0, 1, 2):
            saved = os.dup(descriptor)
            undo.callback(os.close, saved)
            undo.callback(os.dup2, saved, descriptor)
            os.dup2(nowhere.fileno(), descriptor)
        yield


@contextmanager
def on_signals(stop: Callable[[], object]) -> Iterator[None]:
    """End in good order on Ctrl+C, a kill or a hang-up, so that the journal says so."""
    loop = asyncio.get_running_loop()
    handled = []
    with suppress(NotImplementedError):  # Windows has no such handlers.
        for number in _ENDING_SIGNALS:
            loop.add_signal_handler(number, stop)
            handled.append(number)
    try:
        yield
    finally:
        for number in handled:
            loop.remove_signal_handler(number)


def run_to_end(work: Coroutine[Any, Any, Result]) -> Result:
    """As `asyncio.run`, which would wait for ever for a task or thread that a tool left stuck."""
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    try:
        return loop.run_until_complete(work)
    finally:
        leftovers = asyncio.all_tasks(loop)
        for task in leftovers:
            task.cancel()
        if leftovers:
            loop.run_until_complete(asyncio.wait(leftovers, timeout=_GRACE_SECONDS))
        if not asyncio.all_tasks(loop):
            loop.run_until_complete(loop.shutdown_asyncgens())
            loop.close()


def exit_within(seconds: float, status: int, say_why: Callable[[], None]) -> None:
    """End the process with this status, if threads still keep it alive after so long."""

    def force_exit() -> None:
        try:
            say_why()
            atexit._run_exitfuncs()
            stdout().flush()
        finally:
            os._exit(status)

    timer = threading.Timer(seconds, force_exit)
    timer.daemon = True
    timer.start()
    # Exit handlers run once every thread has ended, and may take as long as they need.
    atexit.register(timer.cancel)


def exit_process(status: int) -> NoReturn:
    """Python would wait for every thread, even one that is stuck in a tool that timed out."""

    def say_why() -> None:
        print("note: a thread that a tool started was still running.", file=sys.stderr)

    exit_within(_GRACE_SECONDS, status, say_why)
    sys.exit(status)


def tune_process() -> None:
    # A full collection walks all that a thread has said, so it is made rare. Young ones stay
    # small enough to fit between two frames.
    gc.set_threshold(10_000, 2, 100)
    # Keys are read, and frames written, by threads that wait this long for a busy event loop.
    sys.setswitchinterval(0.0005)
    # At Textual's 60, a key that comes just after a frame of streaming waits out the whole period.
    os.environ.setdefault("TEXTUAL_FPS", "240")


def tune_for_text() -> None:
    """With no keys to answer, a longer pause costs nothing, and fewer of them cost less."""
    gc.set_threshold(10_000, 100, 100)
