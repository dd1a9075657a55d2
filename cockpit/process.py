"""What only the command may change: the standard streams, signals and interpreter settings."""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

_ENDING_SIGNALS = [
    getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)
]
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
    names = "__stdin__", "__stdout__", "__stderr__"
    originals, saved = [getattr(sys, name) for name in names], [os.dup(n) for n in range(3)]
    with (
        open(os.devnull, "r+b") as nowhere,  # noqa: PTH123
        os.fdopen(os.dup(0)) as keys,
        os.fdopen(os.dup(stdout().fileno()), "w", encoding="utf-8", errors="replace") as screen,
    ):
        try:
            for number, private in enumerate((keys, screen, screen)):
                setattr(sys, names[number], private)
                os.dup2(nowhere.fileno(), number)
            yield
        finally:
            for number, original in enumerate(originals):
                setattr(sys, names[number], original)
                os.dup2(saved[number], number)
                os.close(saved[number])


@contextmanager
def on_signals(stop: Callable[[], object]) -> Iterator[None]:
    """End in good order on Ctrl+C, a kill or a hang-up, so that the journal says so."""
    loop, handled = asyncio.get_running_loop(), []
    with suppress(NotImplementedError):  # Windows has no such handlers.
        for number in _ENDING_SIGNALS:
            loop.add_signal_handler(number, stop)
            handled.append(number)
    try:
        yield
    finally:
        for number in handled:
            loop.remove_signal_handler(number)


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
