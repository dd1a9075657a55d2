"""Settings of the interpreter that keep keys instant. Only the command may change these."""

import gc
import os
import sys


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
