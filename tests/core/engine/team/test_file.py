from pathlib import Path

import pytest

from agent_cockpit import Agent, CockpitError, Limits, Loop, Parallel, Sequence, Team, load_team
from agent_cockpit.core.engine.tools.files import read_file
from tests.support import agent

TEAM = """\
version: 1
model: openai:gpt-5-mini
root: brief
limits: {model_calls: 4}
agents:
  brief: {sequence: [research, summarizer]}
  research:
    parallel:
      - researcher_a
      - researcher_b
  researcher_a: {instruction: Find the history., delegates: [archivist]}
  researcher_b: {instruction: Find the numbers., tools: [read_file], output: numbers}
  archivist: {instruction: Search., description: Knows the archive., model: "ollama:qwen3:4b"}
  summarizer:
    instruction: Merge.
    hidden: true
"""


def load(text, encoding="utf-8"):
    Path("team.yaml").write_bytes(text.encode(encoding))
    return load_team("team.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_and_python_say_the_same_with_the_same_names(folder, encoding):
    archivist = Agent(
        "archivist", "Search.", description="Knows the archive.", model="ollama:qwen3:4b"
    )
    a = Agent("researcher_a", instruction="Find the history.", delegates=["archivist"])
    b = Agent("researcher_b", instruction="Find the numbers.", tools=[read_file], output="numbers")
    root = Sequence("brief", sequence=["research", "summarizer"])
    research = Parallel("research", parallel=["researcher_a", "researcher_b"])
    others = [research, a, b, archivist, Agent("summarizer", "Merge.", hidden=True)]
    python = Team(root, others, model="openai:gpt-5-mini", limits=Limits(model_calls=4))
    assert vars(load(TEAM.replace("\n", "\r\n"), encoding)) == vars(python)


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("- researcher_b", "- reseacher_b", 10, "is not defined. Did you mean 'researcher_b'?"),
        ("root: brief", "root: breif", 3, "Did you mean 'brief'?"),
        ("root: brief\n", "", 1, "'root' is missing"),
        ("agents:", "agent:", 5, "Did you mean 'agents'?"),
        ("instruction: Merge.", "instructions: Merge.", 15, "Did you mean 'instruction'?"),
        ("    instruction: Merge.\n", "", 14, "'summarizer' has no kind"),
        ("hidden: true", "sequence: [archivist]", 16, "has both 'instruction' and 'sequence'"),
        ("hidden: true", "hidden: maybe", 16, "'hidden' must be true or false"),
        ("hidden: true", "confirm: [publish]", 16, "names 'publish', which is not a tool here"),
        ("hidden: true", "instruction: Again.", 16, "already set on line 15"),
        ("    hidden: true", "\thidden: true", 16, "Indent with spaces"),
        ("Merge.", "Merge: all of it", 15, "in quotes"),
        ("[read_file]", "[read_fil]", 12, "Did you mean 'read_file'?"),
        ("[read_file]", "read_file", 12, "'tools' must be a list"),
        ("[read_file]", "[read_file, read_file]", 12, "two tools named 'read_file'"),
        ("[read_file]", "['nowhere.py:f']", 12, "There is no file nowhere.py"),
        ("[read_file]", "['json:dump_s']", 12, "Did you mean 'dumps'?"),
        ("summarizer]}", "summarizer], tools: []}", 6, "is a sequence, which takes no 'tools'"),
        ("- researcher_b", "- brief", 6, "'brief' contains itself (brief → research → brief)"),
        ("model_calls: 4", "model_calls: 0", 4, "greater than or equal to 1"),
        ("model_calls: 4", "model_call: 4", 4, "Did you mean 'model_calls'?"),
        ("openai:gpt-5-mini", "gpt-5-mini", 2, "Write it as 'openai:gpt-5-mini'"),
        ("ollama:", "olama:", 13, "Did you mean 'ollama'?"),
        ("version: 1", "version: 2", 1, "upgrade Cockpit"),
        ("  archivist:", "  arch/ivist:", 13, "cannot name an agent"),
        (TEAM, "", 1, "not a team file"),
    ],
)  # fmt: skip
def test_a_mistake_gets_file_line_cause_and_fix(folder, old, new, line, said):
    with pytest.raises(CockpitError) as error:
        load(TEAM.replace(old, new))
    assert str(error.value).startswith(f"team.yaml:{line}: ")
    assert said in str(error.value)


def test_words_that_yaml_would_convert_stay_text(folder):
    team = load("root: no\nagents:\n  no: {instruction: 1.10, description: on}")
    assert team.agents == {"no": Agent("no", "1.10", description="on")}


def test_anchors_share_settings(folder):
    team = load("root: b\nagents:\n  a: &a {instruction: x, output: k}\n  b: {<<: *a, output: j}")
    assert team.agents["b"] == Agent("b", "x", output="j")


def test_tool_files_are_found_beside_their_own_team_file(folder):
    for name in ("one", "two"):
        (folder / name).mkdir()
        (folder / name / "tools.py").write_text(f"def who() -> str: return {name!r}")
        (folder / name / "t.yaml").write_text(
            "root: a\nagents: {a: {instruction: x, tools: ['tools.py:who']}}"
        )
    found = [load_team(f"{name}/t.yaml").agents["a"].tools[0]() for name in ("one", "two")]
    assert found == ["one", "two"]


def test_a_tool_file_that_fails_to_import_gives_both_places(folder):
    (folder / "broken_tools.py").write_text("x = 1\nraise KeyError('oops')")
    with pytest.raises(CockpitError, match=r"team.yaml:12: .*broken_tools.py:2: KeyError: 'oops'"):
        load(TEAM.replace("[read_file]", "['broken_tools.py:f']"))


@pytest.mark.parametrize("reference", ["my_team.py:team", "my_team:team", "my_team.py:solo"])
def test_a_team_can_be_named_in_python(folder, reference):
    source = "from agent_cockpit import *\nsolo = Agent('solo', 'x')\nteam = Team(solo)"
    (folder / "my_team.py").write_text(source)
    assert load_team(reference).root == "solo"


@pytest.mark.parametrize(
    ("root", "said"),
    [
        (Parallel("p", [agent("a"), Agent("a", "other")]), "Two agents are named 'a'"),
        (Parallel("p", agent("a")), "must be a list"),
        (Parallel("p", [print]), "is not an agent"),
        (Agent("a", "x", tools=read_file), "must be a list"),
    ],
)
def test_a_mistake_in_python_is_as_clear(root, said):
    with pytest.raises(CockpitError, match=said):
        Team(root)


WORKFLOW = """\
root: flow
agents:
  flow:
    graph:
      - [START, polish, {yes: END, no: [each, keeper]}]
  polish: {loop: [writer], until: ok, max_rounds: 3}
  each: {map: writer, over: topics}
  writer: {instruction: Write.}
  keeper: {python: "flow_code.py:keep", retains: [writer], guard: "flow_code.py:guard"}
"""


@pytest.fixture
def workflow(folder):
    (folder / "flow_code.py").write_text("async def keep(ctx): ...\ndef guard(request): ...")


def test_workflows_load_with_yes_and_no_as_routes(workflow):
    team = load(WORKFLOW)
    assert team.agents["polish"] == Loop("polish", ["writer"], until="ok", max_rounds=3)
    assert list(team.agents["flow"].graph[0][2]) == ["yes", "no"]
    assert [guard.__name__ for guard in team.retained_by("flow")["writer"]] == ["guard"]


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("[each, keeper]", "[each, keepr]", 5, "Did you mean 'keeper'?"),
        ("START, ", "", 4, "needs a chain from START"),
        ("max_rounds: 3", "max_rounds: 0", 6, "1 or more"),
        (", over: topics", "", 7, "needs 'over'"),
        ("retains: [writer], ", "", 9, "needs 'retains'"),
        ("flow_code.py:keep", "keep", 9, "Write 'agents.py:keep'"),
    ],
)
def test_a_mistake_in_a_workflow_gets_its_line(workflow, old, new, line, said):
    with pytest.raises(CockpitError) as error:
        load(WORKFLOW.replace(old, new))
    assert str(error.value).startswith(f"team.yaml:{line}: ")
    assert said in str(error.value)
