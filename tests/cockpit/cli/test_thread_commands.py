"""`resume`, `threads`, `export`, `delete` and `schema`."""

import json
import subprocess
from pathlib import Path

import jsonschema
import pytest
import yaml

from agent_cockpit.core.events import MessageDone
from tests.commands import fresh_cockpit
from tests.model_server import refusing, saying
from tests.support import COCKPIT, child, cockpit, journal_bytes, stored, texts

ROOT = Path(__file__).parents[3]
TEAM = """\
model: script:script.yaml
root: flow
agents:
  flow: {graph: [[START, research, publisher]]}
  research: {parallel: [a, b]}
  a: {instruction: A.}
  b: {instruction: B.}
  publisher: {instruction: P., tools: ["tools.py:publish", "tools.py:nap"], confirm: [publish]}
"""
TOOLS = """\
import os, time
def publish(title: str) -> str:
    with open("published", "a") as file:
        print(title, file=file)
    return "done"
def nap() -> None:
    if not os.path.exists("awake"):
        time.sleep(100)
"""


@pytest.fixture
def team(folder):
    def write(calls="[{call: publish, args: {title: Tides}}]"):
        script = f'pace: 0\nreplies: {{publisher: [{calls}, "End \\ud83d"], "*": [found]}}'
        for name, text in {"team.yaml": TEAM, "tools.py": TOOLS, "script.yaml": script}.items():
            (folder / name).write_text(text)

    write()
    return write


def report_of(*arguments):
    done = cockpit(*arguments, "--json")
    assert "Traceback" not in done.stderr
    return done.returncode, json.loads(done.stdout)


def test_killed_at_a_confirmation_a_new_process_runs_the_tool_once_on_the_same_branch(
    team, folder, monkeypatch
):
    team("[{call: publish, args: {title: Tides}}, {call: nap}]")
    command = [*COCKPIT, "run", "team.yaml", "go", "--thread", "t"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert b"Waiting for an answer" in process.stderr.readline()
        while not (pending := report_of("replay", "t")[1]["pending"]):
            assert process.poll() is None
        for command in (["resume", "t"], ["delete", "t"]):
            assert "Another cockpit is driving" in cockpit(*command).stderr
        process.kill()
    (folder / "awake").touch()
    monkeypatch.chdir(folder.parent)

    status, report = report_of("resume", "t", "--approve", pending[0]["id"])
    assert (status, report["pending"][0]["question"][:15]) == (3, "nap was cut off")
    status, report = report_of("resume", "t", "--approve", "all")
    assert (status, (folder / "published").read_text()) == (0, "Tides\n")
    assert cockpit("resume", "t").returncode == 0
    done = [event for event in stored("t")[0] if isinstance(event, MessageDone)]
    assert [event.branch for event in done if event.author == "publisher"] == [()] * 4
    assert len(report["requests"]) == 4


@pytest.mark.parametrize(
    ("flags", "told", "published"),
    [
        (["--deny", "all", "--reason", "Not yet."], "denied this call. Not yet.", None),
        (["--edit", '{id}={"title": "Waves"}'], "done", "Waves\n"),
    ],
)
def test_a_headless_run_exits_3_and_resume_answers_it(team, folder, flags, told, published):
    done = cockpit("run", "team.yaml", "go", "--thread", "t")
    id, question = done.stdout.splitlines()[-1].split(maxsplit=1)
    assert (done.returncode, question) == (3, 'publisher asks: Run publish? {"title": "Tides"}')
    assert "cockpit resume t --approve" in done.stderr
    for wrong in (["--approve", "nope"], ["--edit", f"{id}=[]"], ["--approve", id, "--deny", id]):
        assert cockpit("resume", "t", *wrong).returncode == 2
    status, report = report_of("resume", "t", *(flag.replace("{id}", id) for flag in flags))
    assert (status, texts(report["transcript"], "tool")[0].endswith(told)) == (0, True)
    assert (
        (folder / "published").read_text() if (folder / "published").exists() else None
    ) == published


def test_resume_needs_only_the_threads_name_after_an_outage(team, server, monkeypatch):
    server.answers = [saying("found"), refusing(400)]
    with monkeypatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", server.url)
        assert (
            cockpit("run", "team.yaml", "go", "--thread", "t", "--model", "openai:m").returncode
            == 1
        )
    server.answers = [saying("back")]
    assert cockpit("resume", "t").returncode == 0
    heard = sorted(m["content"].split("\n")[1] for m in server.requests[-1]["messages"][2:])
    assert (heard, len(server.requests)) == (["back", "found"], 5)


def test_a_changed_team_is_refused_with_the_place(team, folder):
    cockpit("run", "team.yaml", "go", "--thread", "t")
    (folder / "team.yaml").write_text(TEAM.replace("A.", "Changed."))
    done = cockpit("resume", "t", "--approve", "all")
    assert (done.returncode, (folder / "published").exists()) == (2, False)
    assert "flow › research › a, step 1: its instruction changed" in done.stderr


def test_threads_are_listed_exported_and_deleted(team, folder):
    cockpit("run", "team.yaml", "a secret plan", "--thread", "t")
    cockpit("run", "team.yaml", "go", "--thread", "other")
    _, live = report_of("resume", "t", "--approve", "all")
    listed = [(row["name"], row["outcome"]) for row in report_of("threads")[1]]
    assert listed == [("t", "success"), ("other", "interrupted")]

    assert cockpit("export", "t", "t.jsonl").returncode == 0
    assert "--force" in cockpit("export", "other", "t.jsonl").stderr
    text = cockpit("export", "t").stdout
    assert text == (folder / "t.jsonl").read_text()
    assert cockpit("delete", "t").returncode == 0
    assert report_of("replay", "t.jsonl") == (0, live)
    assert [row["name"] for row in report_of("threads")[1]] == ["other"]
    assert b"a secret plan" not in journal_bytes()

    broken = '{"kind": "Delta", "event": {"message_id": "m", "text": 5}}\n'
    (folder / "t.jsonl").write_bytes((text + broken).replace("\n", "\r\n").encode("utf-16"))
    status, damaged = report_of("replay", "t.jsonl")
    assert "skipped a broken frame" in damaged["warnings"][0]
    assert (status, damaged | {"warnings": []}) == (0, live)


def test_the_dispatch_demo_restamps_and_the_approval_demo_pauses_and_resumes():
    _, report = report_of("demo", "dispatch", "--fast")
    assert [m["author"] for m in report["transcript"]] == ["user", "bookings", "closer"]
    assert len(child(report, "bookings")["messages"][0]["tool_calls"]) == 2
    status, report = report_of("demo", "approval", "--fast")
    assert (status, len(report["pending"])) == (3, 2)
    assert cockpit("resume", report["thread"], "--deny", "all").returncode == 0


def test_the_schema_accepts_the_bundled_teams_and_refuses_mistakes():
    schema = json.loads(cockpit("schema").stdout)
    teams = [*ROOT.glob("cockpit/demos/*/team.yaml"), *ROOT.glob("examples/*/team.yaml")]
    assert len(teams) >= 4
    for text in (TEAM, *(path.read_text() for path in teams)):
        jsonschema.validate(yaml.safe_load(text), schema)
    for wrong in ("{instructions: A.}", "{parallel: [b], tools: []}", "{map: b}", "{}"):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(yaml.safe_load(TEAM.replace("{instruction: A.}", wrong)), schema)


def test_retained_agents_are_addressed_listed_and_keep_their_ids(folder, monkeypatch):
    demo = ROOT / "cockpit" / "demos" / "inbox"
    (folder / "ok.yaml").write_text('pace: 0\nreplies: {"*": [first, second]}')
    run = "run", demo / "team.yaml", "hi", "--thread", "t", "--model", "script:ok.yaml"
    address = "chat:a%2Fb 🌊/planner:.."
    assert cockpit(*run, "--to", address).returncode == 2
    assert cockpit(*run, "--to", address, "--create").returncode == 0
    listings = []
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        listings.append(json.loads(fresh_cockpit("agents", "t", "--json").stdout))
    assert listings[0] == listings[1]
    chat, planner = listings[0]
    assert (chat["name"], planner["name"], planner["parent"]) == ("a/b 🌊", "..", chat["id"])

    status, report = report_of(*run, "--to", planner["address"])
    assert (status, report["transcript"]) == (0, [])
    assert texts(child(report, "planner:..")["messages"]) == ["hi", "first", "hi", "second"]
    unknown = cockpit(*run, "--to", "chat:other")
    assert (unknown.returncode, planner["address"] in unknown.stderr) == (2, True)
    assert cockpit("agents", "t").stdout.splitlines()[-1].split()[:2] == ["planner:..", "idle"]
    assert [path.name for path in folder.iterdir()] == ["ok.yaml"]


def test_the_inbox_demo_has_two_turns_with_one_planner():
    _, report = report_of("demo", "inbox", "--fast")
    assert len(texts(report["transcript"], "user")) == 2
    assert {each["kind"] for each in report["children"]} == {"retained"}
    assert len(texts(child(report, "planner:flights")["messages"], "assistant")) == 2
