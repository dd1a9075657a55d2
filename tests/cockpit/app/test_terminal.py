"""The real command in a pseudo-terminal."""

import fcntl
import json
import os
import pty
import select
import signal
import struct
import subprocess
import termios
import time
from contextlib import contextmanager

import psutil
import pytest

from tests.core.sources.replaying import recording
from tests.support import COCKPIT, cockpit, reported

KEY = "sk-not-a-real-key-123"
TOOLS = """
import os, subprocess, sys, time

os.system("echo NOISE on import")

def noisy() -> str:
    print("NOISE from print")
    os.write(2, b"NOISE from a descriptor")
    os.system("echo NOISE from a subprocess; cat")
    os.system("setsid sleep 300 >/dev/null 2>&1 & echo $! > daemon")
    return "made noise"

def wait() -> str:
    sleeper = subprocess.Popen(["sleep", "300"])
    open("sleeper", "w").write(str(sleeper.pid))
    sleeper.wait()
"""
BREAK_PAINTING = """
from agent_cockpit.widgets.children.branch_tree import BranchTree

def broken(*_):
    local = "a local variable".upper()
    raise RuntimeError(os.environ["OPENAI_API_KEY"])

def sabotage() -> str:
    BranchTree.draw = broken
"""


@pytest.fixture
def team(folder):
    def write(*calls):
        tools = [f"tools.py:{name}" for name in calls]
        replies = [*({"call": name, "text": f"about to {name}"} for name in calls), "all done"]
        (folder / "tools.py").write_text(TOOLS + BREAK_PAINTING)
        (folder / "script.yaml").write_text(json.dumps({"replies": {"a": replies}}))
        agents = {"a": {"instruction": "Work.", "tools": tools}}
        team = {"model": "script:script.yaml", "root": "a", "agents": agents}
        (folder / "team.yaml").write_text(json.dumps(team))

    return write


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor = descriptor
        self.process = process
        self.seen = b""

    def read(self):
        if ready := select.select([self.descriptor], [], [], 0.05)[0]:
            self.seen += os.read(self.descriptor, 1 << 16)
        return bool(ready)

    def wait_for(self, text):
        while text.encode() not in self.seen:
            assert self.read() or self.process.poll() is None, self.seen[-2000:]

    def press(self, keys):
        os.write(self.descriptor, keys.encode())


@contextmanager
def in_terminal(*arguments, stdin=None):
    """On leaving, the command must end and leave the terminal as it found it."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 30, 120, 0, 0))
    before = termios.tcgetattr(theirs)
    process = subprocess.Popen(
        [*COCKPIT, *arguments],
        stdin=stdin or theirs,
        stdout=theirs,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm-256color", "COLUMNS": "", "LINES": ""},
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0),
    )
    terminal = Terminal(ours, process)
    try:
        yield terminal
        while terminal.read() or process.poll() is None:
            pass
        assert termios.tcgetattr(theirs) == before
        for mode, on, off in ((b"1049", b"h", b"l"), (b"1000", b"h", b"l"), (b"25", b"l", b"h")):
            assert terminal.seen.rindex(b"[?" + mode + off) > terminal.seen.rindex(
                b"[?" + mode + on
            )
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def has_ended(pid_file):
    """A zombie has ended too. Waiting for it to go would be waiting for init to reap it."""
    deadline = time.monotonic() + 5
    while time.monotonic() < deadline:
        try:
            if psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.01)
    return False


@pytest.mark.parametrize("ending", ["\x03\x03", "\x11", signal.SIGTERM, signal.SIGHUP], ids=repr)
def test_however_it_ends_the_terminal_is_restored_and_no_subprocess_is_left(ending, team, folder):
    team("noisy", "wait")
    with in_terminal("run", "team.yaml", "go") as terminal:
        terminal.wait_for("about to wait")
        while not (folder / "sleeper").exists():
            terminal.read()
        if not isinstance(ending, str):
            terminal.process.send_signal(ending)
        else:
            terminal.press(ending[0])
            if ending[1:]:
                terminal.wait_for("aborted")
                terminal.press(ending[1])
    assert b"NOISE from" not in terminal.seen
    assert has_ended(folder / "sleeper")
    assert has_ended(folder / "daemon")


def test_a_crash_restores_the_terminal_and_its_report_holds_no_key_or_local(
    team, folder, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    team("noisy", "sabotage", "wait")
    with in_terminal("run", "team.yaml", "go") as terminal:
        terminal.wait_for("This is a bug in Cockpit")
    assert (terminal.process.returncode, b"[OPENAI_API_KEY]" in terminal.seen) == (70, True)
    assert KEY.encode() not in terminal.seen
    assert b"A LOCAL VARIABLE" not in terminal.seen
    assert has_ended(folder / "daemon")


def test_a_run_in_the_app_finishes_and_is_stored_whole(team):
    team("noisy")
    with in_terminal("run", "team.yaml", "go", "--thread", "seen") as terminal:
        terminal.wait_for("— complete")
        terminal.press("\x11")
    replayed = reported("replay", "seen")
    assert (replayed["outcome"], replayed["transcript"][-1]["text"]) == ("success", "all done")


def test_what_a_tool_prints_stays_out_of_the_report(team, folder):
    team("noisy")
    done = cockpit("run", "team.yaml", "go", "--json")
    assert (json.loads(done.stdout)["outcome"], done.stderr.count("NOISE")) == ("success", 4)
    assert has_ended(folder / "daemon")


def test_the_keyboard_works_while_a_pipe_is_replayed():
    reader, writer = os.pipe()
    os.write(writer, recording("adk/seed-workflow").read_bytes())
    with in_terminal("replay", "-", stdin=reader) as terminal:
        terminal.wait_for("researcher_b")
        terminal.press("t")
        terminal.wait_for("Timeline")
        terminal.press("\x11")
    os.close(reader)
    os.close(writer)


def test_the_picker_opens_a_thread_and_is_reached_again_from_the_app(team):
    team()
    cockpit("run", "team.yaml", "go", "--thread", "earlier")
    with in_terminal() as terminal:
        terminal.wait_for("earlier")
        terminal.press("\r")
        terminal.wait_for("new line")
        terminal.seen = b""
        terminal.press("\t")
        terminal.wait_for("timeline")
        terminal.press("\x0f")
        terminal.wait_for("demo tides")
        terminal.press("\x03")
