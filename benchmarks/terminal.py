"""The real command in a pseudo-terminal. Usage: start cockpit|empty, keys N, or wall N"""

import fcntl
import os
import pty
import random
import select
import struct
import subprocess
import sys
import termios
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from benchmarks.http_server import serving
from benchmarks.measure import finish
from benchmarks.screen_rig import SIZE

COCKPIT = [sys.executable, "-m", "agent_cockpit"]
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("Child streams")
Empty().run()
"""
PRESSES = 400
WALL_TOKENS = 400


@contextmanager
def terminal(*command):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", SIZE[1], SIZE[0], 0, 0))
    settings = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=settings)
    try:
        yield ours, process
    finally:
        process.kill()
        process.wait()


def read_until(screen, text):
    seen = b""
    while text.encode() not in seen:
        if not select.select([screen], [], [], 60)[0]:
            sys.exit(f"{text!r} was never drawn. The last output: {seen[-500:]}")
        seen = seen[-200:] + os.read(screen, 1 << 16)


def drain(screen, seconds):
    end = time.monotonic() + seconds
    read = 0
    while (left := end - time.monotonic()) > 0:
        if select.select([screen], [], [], left)[0]:
            read += len(os.read(screen, 1 << 16))
    return read


def start(which):
    command = [*COCKPIT, "demo"] if which == "cockpit" else [sys.executable, "-c", EMPTY_APP]
    with terminal(*command) as (screen, process):
        read_until(screen, "Child streams")
        finish(seconds=sum(psutil.Process(process.pid).cpu_times()[:2]))


def team_file(names):
    path = Path(os.environ["COCKPIT_HOME"]) / "team.yaml"
    path.write_text(
        "version: 1\nmodel: script:script.yaml\nroot: arms\nlimits: {model_calls: 1000}\nagents:\n"
        f"  arms: {{parallel: [{', '.join(names)}]}}\n"
        + "".join(f"  {name}: {{instruction: Talk.}}\n" for name in names)
    )
    return path


def wall(children):
    """The share of a core while children stream over HTTP, and how late the run's end is drawn."""
    team = team_file([f"child{n}" for n in range(int(children))])
    with serving() as server:
        model = ["--model", "openai:m", "--base-url", server.url(WALL_TOKENS)]
        with terminal(*COCKPIT, "run", team, "go", *model) as (screen, process):
            read_until(screen, "tok tok")
            drain(screen, 1)
            usage = psutil.Process(process.pid)
            usage.cpu_percent()
            drain(screen, 4)
            percent = usage.cpu_percent()
            read_until(screen, f"{children} complete")
            finish(percent=percent, behind_ms=(time.monotonic() - server.ended_at) * 1000)


def keys(children):
    """Wall time from a key to the bytes that draw it. Each child streams 50 tokens a second."""
    folder = Path(os.environ["COCKPIT_HOME"])
    names = [f"child{n}" for n in range(int(children))]
    (folder / "script.yaml").write_text(f"pace: 0.02\nreplies: {{'*': {'word ' * 6000}}}")
    pauses = random.Random(0)
    delays = []
    with terminal(*COCKPIT, "run", team_file(names), "go") as (screen, _):
        read_until(screen, f"{children} running" if names else "complete")
        os.write(screen, b"i")
        drain(screen, 1)
        for number in range(PRESSES):
            letter = chr(0x4E00 + number)  # Nothing else on the screen is one of these.
            began = time.monotonic()
            os.write(screen, letter.encode())
            read_until(screen, letter)
            delays.append((time.monotonic() - began) * 1000)
            if number % 20 == 19:
                os.write(screen, b"\x15")
            drain(screen, pauses.uniform(0.04, 0.08))
        drain(screen, 0.5)
        if bool(drain(screen, 0.5)) != bool(names):
            sys.exit("The screen should change exactly while children stream.")
    delays.sort()
    finish(p50_ms=delays[PRESSES // 2], p99_ms=delays[PRESSES * 99 // 100])


{"start": start, "keys": keys, "wall": wall}[sys.argv[1]](sys.argv[2])
