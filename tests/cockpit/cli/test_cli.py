"""The real command, in a process of its own."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import agent_cockpit
from agent_cockpit.core.models.scripted import _WORD
from agent_cockpit.demos import load_demo
from tests.model_server import delta, refusing, saying, stream
from tests.support import COCKPIT, RECORDINGS, child, cockpit, statuses, texts

ROOT = Path(__file__).parents[3]
TEAM = """\
model: script:script.yaml
root: brief
agents:
  brief: {sequence: [research, summarizer]}
  research: {parallel: [a, b]}
  a: {instruction: A., tools: ["tools.py:lookup"]}
  b: {instruction: B.}
  summarizer: {instruction: Merge.}
"""
TOOLS = """\
import core
print("noise")
def lookup():
    print("noise")
    return core.FACT
"""
SCRIPT = """\
pace: 0
replies:
  a: [{call: lookup}, finding a]
  b: ["finding b\\nsecond line \\e[31m"]
  summarizer: [first summary, second summary]
"""


@pytest.fixture
def team(folder):
    """A team in a folder of its own, whose tool imports the user's own `core` package."""
    (folder / "team" / "core").mkdir(parents=True)
    for name, text in {
        "team.yaml": TEAM,
        "script.yaml": SCRIPT,
        "core/__init__.py": "FACT = 'mine'",
        "tools.py": TOOLS,
    }.items():
        (folder / "team" / name).write_text(text)
    return "team/team.yaml"


def test_the_demo_shows_parallel_children_a_nested_delegate_and_a_summarizer():
    done = cockpit("demo", "--fast", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["outcome"], report["source"]) == (0, "success", "cockpit")
    assert child(report, "archivist")["parent"] == child(report, "research")["key"]
    assert [each["depth"] for each in report["children"]] == [1, 1, 1, 2]
    assert report["transcript"][-1]["author"] == "summarizer"
    assert not any(m["failed"] for each in report["children"] for m in each["messages"])
    assert "scripted" in done.stderr


def test_the_demos_script_lasts_ten_to_twenty_seconds():
    model = load_demo("tides").model
    longest_path = ("planner", "research", "archivist", "summarizer")
    replies = [reply for name in longest_path for reply in model.replies[name]]
    words = sum(len(_WORD.findall(f"{reply.thinking} {reply.text}")) for reply in replies)
    assert 11 < words * model.pace < 17


def test_headless_output_keeps_each_childs_lines_under_its_name(team):
    done = cockpit("run", team, "go")
    lines = done.stdout.splitlines()
    assert [line for line in lines if not line.startswith("  [")][:2] == [
        "You: go",
        "summarizer: first summary",
    ]
    assert [line for line in lines if line.startswith("  [b]")] == [
        "  [b] b — running",
        "  [b] b: finding b",
        "  [b] second line ␛[31m",
        "  [b] b — complete",
    ]
    assert "  [a]   ← mine" in lines
    assert "noise" not in done.stdout


def test_headless_output_tells_namesakes_apart():
    lines = cockpit("replay", RECORDINGS / "task-identical-swapped.sse").stdout.splitlines()
    assert sorted(line for line in lines if line.endswith("— complete")) == [
        "  [researcher #2] researcher — complete",
        "  [researcher] researcher — complete",
    ]


def test_a_thread_is_continued_and_replayed(team):
    cockpit("run", team, "one", "--thread", "t")
    second = cockpit("run", team, "--thread", "t", "--json", input="two\n")
    report = json.loads(second.stdout)
    assert texts(report["transcript"]) == ["one", "first summary", "two", "second summary"]
    assert json.loads(cockpit("replay", "t", "--json").stdout) == report
    assert "summarizer: first summary" in cockpit("replay", "t", "--headless").stdout
    assert "first summary" not in cockpit("run", team, "three", "--thread", "t").stdout


def test_a_thread_remembers_its_model_for_a_team_that_names_none(folder, server):
    server.answers = [saying("hi")]
    (folder / "t.yaml").write_text("root: a\nagents: {a: {instruction: x}}")
    cockpit("run", "t.yaml", "1", "--thread", "t", "--model", "openai:m", "--base-url", server.url)
    assert cockpit("run", "t.yaml", "2", "--thread", "t").returncode == 0
    assert [m["content"] for m in server.requests[1]["messages"]] == ["x", "1", "hi", "2"]


def test_a_failed_run_exits_1_and_its_replay_exits_0(team, server):
    server.answers = [refusing(401)]
    done = cockpit(
        "run", team, "go", "--model", "openai:m", "--base-url", server.url, "--thread", "t"
    )
    assert (done.returncode, cockpit("replay", "t").returncode) == (1, 0)
    assert "Set OPENAI_API_KEY" in done.stderr


@pytest.mark.parametrize(
    ("number", "ending"), [(signal.SIGINT, "cancelled"), (signal.SIGKILL, "lost")]
)
def test_a_run_that_is_killed_leaves_nothing_spinning_and_frees_its_thread(team, number, ending):
    Path("team/tools.py").write_text(
        "import os, time\ndef lookup():\n os.write(2, b'inside\\n')\n time.sleep(100)"
    )
    command = [*COCKPIT, "run", team, "go", "--thread", "t"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr.readline() == b"inside\n"
        process.send_signal(number)
        assert b"Traceback" not in process.stderr.read()
    report = json.loads(cockpit("replay", "t", "--json").stdout)
    assert (report["outcome"], statuses(report)[0]) == ("aborted", ("a", ending))
    assert cockpit("run", team, "again", "--thread", "t").returncode == 0


def test_a_closed_pipe_ends_the_command_quietly():
    with subprocess.Popen(
        [*COCKPIT, "demo"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
    assert process.returncode == 1


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["run", "team/team.yml", "go"], "Did you mean 'team.yaml'?"),
        (["run", "team/team.yaml"], "needs a prompt"),
        (["run", "team/tools.py", "go"], "as in 'team/tools.py:team'"),
        (["run", "team/tools.py:lookup", "go"], "is a function"),
        (["run", "team/team.yaml", "go", "--model", "openai:m"], "OPENAI_API_KEY is not set"),
        (["run", "team/team.yaml", "go", "--model", "script:no.yaml"], "Cannot read no.yaml"),
        (["run", "team/team.yaml", "go", "--thread", " "], "cannot name a thread"),
        (["replay", "nothing"], "no file or thread named 'nothing'"),
        (["replay", "team/team.yaml"], "holds no run that Cockpit can read"),
        (["demo", "tide"], "Did you mean 'tides'?"),
    ],
)
def test_bad_input_exits_2_with_the_fix_and_stores_nothing(team, arguments, said):
    done = cockpit(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr
    assert "Traceback" not in done.stderr
    assert not Path(os.environ["COCKPIT_HOME"]).exists()


def test_replaying_a_file_stores_nothing_and_warns_of_an_unknown_node():
    done = cockpit(
        "replay", RECORDINGS / "router-title.sse", "--json", "--transcript-node", "anser"
    )
    assert len(json.loads(done.stdout)["transcript"]) == 1
    assert "Did you mean 'answer'?" in done.stderr
    assert not Path(os.environ["COCKPIT_HOME"]).exists()


def test_the_review_example_reads_the_current_folder(folder, server):
    (folder / "main.py").write_text("print(1 / 0)")
    read = {
        "index": 0,
        "id": "c",
        "function": {"name": "read_file", "arguments": '{"path":"main.py"}'},
    }

    def answer(body):
        last = json.loads(body)["messages"][-1]
        if last["role"] == "tool":
            return saying(f"I read {last['content']}")
        return stream(delta("tool_calls", tool_calls=[read]))

    server.answer = answer
    example = ROOT / "examples" / "review" / "team.yaml"
    assert cockpit("run", example, "Review", "--base-url", server.url).returncode == 0
    assert str(server.requests[-1]).count("said:\\nI read print(1 / 0)") == 3


async def test_the_python_api_runs_a_team_and_returns_the_report(team):
    report = await agent_cockpit.run(agent_cockpit.load_team(team), "go", thread="t")
    assert (report["thread"], report["transcript"][-1]["text"]) == ("t", "first summary")
    assert all(hasattr(agent_cockpit, name) for name in agent_cockpit.__all__)


def test_a_run_in_one_process_imports_nothing_of_the_workers():
    command = [sys.executable, "-X", "importtime", "-m", "agent_cockpit", "demo", "--fast"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "core.engine" in imported
    assert not [name for name in ("core.workers", "dbos", "psycopg") if name in imported]
