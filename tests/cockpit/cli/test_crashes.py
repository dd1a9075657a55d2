"""Kills, full disks and damage, on the real command. COCKPIT_TEST_KILLS sets how many kills."""

import json
import os
import random
import resource
import stat
import subprocess
import time
from contextlib import closing

import pytest

from agent_cockpit.core.store.sqlite import SqliteJournal
from tests.support import COCKPIT, cockpit, journal_bytes, reported, stored, texts

KILLS = int(os.environ.get("COCKPIT_TEST_KILLS", 6))
KEY = "sk-not-a-real-key-123"
TOOLS = """
import os
from pathlib import Path

def note(word: str) -> str:
    with Path("effects").open("a") as file:
        file.write(word + "\\n")
    return word

def leak() -> str:
    return os.environ["OPENAI_API_KEY"] + os.environ["DATABASE_URL"]

def fail() -> str:
    raise ConnectionError("cannot reach https://me:hunter2@example.invalid")
"""
TEAM = """
version: 1
model: script:script.yaml
root: all
agents:
  all: {sequence: [arms, end]}
  arms: {parallel: [a, b, c]}
  a: &arm {instruction: Work., tools: ["tools.py:note"], repeatable: [note]}
  b: *arm
  c: *arm
  end: {instruction: Merge.}
"""


@pytest.fixture
def team(folder):
    def steps(arm):
        return [
            *({"text": "a b c", "call": "note", "args": {"word": f"{arm}{n}"}} for n in range(8)),
            arm,
        ]

    replies = {arm: steps(arm) for arm in "abc"} | {"end": ["all is done"]}
    (folder / "script.yaml").write_text(json.dumps({"pace": 0.004, "replies": replies}))
    (folder / "tools.py").write_text(TOOLS)
    (folder / "team.yaml").write_text(TEAM)
    return folder


def start(*arguments, **options):
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*COCKPIT, *arguments], **quiet | options)


def said_by_all(report):
    return [texts(report["transcript"]), *(texts(each["messages"]) for each in report["children"])]


@pytest.mark.timeout(0)
def test_kill_9_at_any_moment_loses_no_finished_step(team):
    unbroken = reported("run", "team.yaml", "go")
    effects = team / "effects"
    chance = random.Random(0)
    for number in range(KILLS):
        effects.write_text("")
        with start("run", "team.yaml", "go", "--thread", name := f"t{number}") as process:
            for _ in range(chance.randint(1, 75)):
                process.stdout.readline()
            time.sleep(chance.random() * 0.02)
            process.kill()
        began = effects.read_text().split()
        events, steps = stored(name)
        done = {step.result["text"] for step in steps if step.kind == "done"}
        # An arm's next tool begins only once its last is on disk.
        assert {f"{word[0]}{int(word[1]) - 1}" for word in began if word[1] != "0"} <= done
        reported("replay", name)
        if not events:
            assert (began, steps) == ([], [])
            continue
        assert said_by_all(reported("resume", name)) == said_by_all(unbroken)
        assert not done & set(effects.read_text().split()[len(began) :])


def test_several_cockpits_share_a_journal_that_none_has_made_yet(team):
    processes = [start("run", "team.yaml", "go", "--thread", f"t{n}") for n in range(5)]
    assert [(process.communicate()[1][:6], process.returncode) for process in processes] == [
        (b"See it", 0)
    ] * 5
    assert [thread["outcome"] for thread in reported("threads")] == ["success"] * 5


def refused(process):
    said = process.communicate()[1].decode()
    assert process.returncode in (1, 2)
    assert "Traceback" not in said
    return said


def test_a_full_disk_is_a_clear_error_and_the_run_resumes_once_there_is_room(team):
    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    said = refused(start("run", "team.yaml", "go", "--thread", "t", preexec_fn=fill_up))
    assert "disk space" in said
    assert texts(reported("resume", "t")["transcript"]) == ["go", "all is done"]


def test_output_to_a_full_disk_is_a_clear_error(team):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        assert "No space left" in refused(start("run", "team.yaml", "go", stdout=full))


def test_a_read_only_folder_is_a_clear_error_and_nothing_changes(team):
    cockpit("run", "team.yaml", "go")
    home = SqliteJournal().home
    before = journal_bytes()
    for path in (*home.rglob("*"), home):
        path.chmod(path.stat().st_mode & ~stat.S_IWUSR)
    unprivileged = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.getuid() == 0)
    command = [*unprivileged, *COCKPIT, "run", "team.yaml", "go"]
    assert "COCKPIT_HOME" in refused(subprocess.Popen(command, stderr=subprocess.PIPE))
    assert journal_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE threads SET settings = '['",
        "UPDATE steps SET result = '{'",
        "UPDATE events SET kind = 'Novel' WHERE seq = 2",
    ],
)
def test_a_damaged_row_is_a_clear_error_and_an_earlier_export_is_kept(damage, team):
    cockpit("demo", "approval", "--fast")
    with closing(SqliteJournal()) as journal:
        name = journal.threads()[0].name
        journal._connection.execute(damage)
    assert "is damaged" in refused(start("resume", name, "--approve", "all"))
    (team / "kept").write_text("earlier")
    if cockpit("export", name, "kept", "--force").returncode:
        assert (team / "kept").read_text() == "earlier"


def test_every_file_is_private_and_holds_no_key(team, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("DATABASE_URL", "postgresql://me:database-password@db/x")
    (team / "team.yaml").write_text(
        TEAM.replace("Merge.", 'Merge., tools: ["tools.py:leak", "tools.py:fail"]')
    )
    (team / "script.yaml").write_text(
        "replies: {'*': [ok], end: [[{call: leak}, {call: fail}], ok]}"
    )
    printed = cockpit("run", "team.yaml", "go", "--thread", "t").stdout
    cockpit("export", "t", "t.jsonl")
    assert "[OPENAI_API_KEY]" in printed
    kept = printed.encode() + journal_bytes() + (team / "t.jsonl").read_bytes()
    assert not [
        secret for secret in (KEY, "database-password", "hunter2") if secret.encode() in kept
    ]
    home = SqliteJournal().home
    assert not [
        path for path in (home, *home.rglob("*"), team / "t.jsonl") if path.stat().st_mode & 0o077
    ]
