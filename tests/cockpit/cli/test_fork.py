"""The command, on threads and on exports."""

import gzip
import json
from pathlib import Path

import pytest

from tests.support import cockpit, reported, texts

TEAM = """\
root: desk
model: openai:gpt-5-mini
agents:
  desk: {sequence: [secret, finder, editor]}
  secret: {python: "code.py:secret", output: secret}
  finder: {instruction: Find., tools: ["code.py:lookup"]}
  editor: {instruction: Merge the reviews.}
"""
CODE = """\
import os

def secret() -> str:
    return os.environ.get("TIDE_API_KEY", "none")

def lookup(port: str) -> str:
    with open("calls", "a") as calls:
        calls.write(port + " ")
    return "5 m"
"""
SCRIPT = """\
pace: 0
replies:
  finder: [{call: lookup, args: {port: Dover}}, Found.]
  editor: [Merged.]
"""
KEY = "sk-test-9f8e7d6c5b4a3f2e"


@pytest.fixture
def origin(folder, monkeypatch):
    monkeypatch.setenv("TIDE_API_KEY", KEY)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    Path("team.yaml").write_text(TEAM.replace("code.py", "desk.py"))
    Path("desk.py").write_text(CODE)
    Path("script.yaml").write_text(SCRIPT)
    return reported("run", "team.yaml", "go", "--thread", "first", "--model", "script:script.yaml")


@pytest.fixture
def export(origin, folder, monkeypatch):
    """As it is in CI: with no journal, no script and no key."""
    assert cockpit("export", "first", "first.jsonl").returncode == 0
    Path("script.yaml").rename("kept.yaml")
    monkeypatch.setenv("COCKPIT_HOME", str(folder / "elsewhere"))
    monkeypatch.delenv("TIDE_API_KEY")
    return Path("first.jsonl")


def test_a_fork_finds_its_team_from_anywhere_and_says_what_it_reused(origin, folder, monkeypatch):
    (folder / "away").mkdir()
    monkeypatch.chdir("away")
    (result,) = [each["id"] for each in origin["transcript"] if each["role"] == "tool"]
    done = cockpit("fork", "first", "--edit", f"{result}=a = 16 m", "--as", "second")
    assert done.returncode == 0, done.stderr
    assert "Forked from first, and reused 4 calls and " in done.stdout
    assert texts(reported("replay", "second")["transcript"], "tool") == ["a = 16 m"]
    assert (folder / "calls").read_text() == "Dover "


def test_another_script_is_another_model_for_the_agents_whose_replies_differ(origin):
    Path("other.yaml").write_text(SCRIPT.replace("Merged.", "Cut."))
    report = reported("fork", "first", "--model", "script:other.yaml")
    assert (report["output"], report["fork"]["reused_calls"]) == ("Cut.", 4)


def test_offline_an_export_passes_until_a_request_changes(export):
    assert KEY not in export.read_text()
    assert reported("fork", export, "--offline")["fork"]["reused_calls"] == 5
    team = Path("team.yaml")
    team.write_text(team.read_text().replace("the reviews.", "the reviews briefly."))
    done = cockpit("fork", export, "--offline")
    assert done.returncode == 1
    said = done.stdout + done.stderr
    assert "a model call of editor" in said
    assert "recorded: Merge the reviews.\n" in said
    assert "now:      Merge the reviews briefly.\n" in said
    assert Path("calls").read_text() == "Dover "


def test_offline_a_team_that_crashes_fails_although_it_asks_for_nothing(export):
    team = Path("team.yaml")
    team.write_text(team.read_text().replace("Merge the reviews.", "'{secret.missing}'"))
    assert "nothing has written" in reported("fork", export, "--offline", status=1)["error"]


def test_a_result_that_has_lost_its_secret_is_not_built_on(export):
    assert "Give --model again" in cockpit("fork", export).stderr
    report = reported("fork", export, "--model", "script:kept.yaml", status=3)
    assert "ran secret so" in report["pending"][0]["question"]


@pytest.mark.parametrize("saved", ["utf-16", "gzip", "indented"])
def test_an_export_forks_however_it_was_saved(export, saved):
    text = export.read_text()
    if saved == "indented":
        export.write_text("\n".join(json.dumps(json.loads(x), indent=2) for x in text.splitlines()))
    elif saved == "gzip":
        export.write_bytes(gzip.compress(text.encode()))
    else:
        export.write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    assert cockpit("fork", export, "--offline").returncode == 0


def test_a_damaged_or_foreign_file_is_refused_with_its_cause(export):
    text = export.read_text()
    files = {
        "does not hold all of its steps": "".join(text.splitlines(keepends=True)[:-1]),
        "It is damaged": text[:-20],
        "not what cockpit export writes": "event: values\ndata: {}\n",
        "no file in this folder": text.replace('"team.yaml"', '"os:abort"'),
    }
    for cause, content in files.items():
        export.write_text(content)
        done = cockpit("fork", export, "--offline")
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_an_edit_needs_an_id_and_text(origin):
    done = cockpit("fork", "first", "--edit", "words")
    assert (done.returncode, "needs ID=TEXT" in done.stderr) == (2, True)
