"""The plugin as pytest loads it into a user's project."""

import tomllib

import pytest

from tests.manual import ROOT, page

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
PLUGIN = PROJECT["entry-points"]["pytest11"]["cockpit"]
TEAM = """
import pytest
from agent_cockpit import Agent, Parallel, Sequence

def lookup(port: str) -> str:
    return "5.9 m"

team = Sequence("all", [Parallel("p", [Agent("a", "Look.", tools=[lookup])]), Agent("editor", "")])
replies = {"a": [{"call": "lookup", "args": {"port": "Dover"}}, "5.9 m"], "*": ["ok"]}
"""


@pytest.fixture
def run_pytest(pytester, monkeypatch):
    """Runs pytest in a process of its own, with no other plugin than those that are named."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def run(source, *arguments):
        pytester.makepyfile(test_it=source)
        return pytester.runpytest_subprocess("-p", PLUGIN, "-W", "error", *arguments)

    return run


def test_the_example_in_the_manual_passes_and_leaves_the_users_journal_alone(run_pytest, tmp_path):
    source = "\n\n".join(each.text for each in page("testing").blocks if each.language == "python")
    recording = ROOT / "examples" / "adk-drift.sse"
    result = run_pytest(source.replace("examples/adk-drift.sse", str(recording)))
    result.assert_outcomes(passed=source.count("def test_"))
    assert not (tmp_path / "home").exists()


def test_a_test_without_the_fixture_imports_only_the_plugin(run_pytest):
    source = """
import sys

def test_modules():
    ours = {name for name in sys.modules if name.startswith("agent_cockpit")}
    assert ours == {"agent_cockpit", "agent_cockpit.testing", "agent_cockpit.testing.plugin"}
    assert not {"pydantic", "httpx", "textual", "yaml", "sqlite3"} & set(sys.modules)
"""
    run_pytest(source).assert_outcomes(passed=1)


@pytest.mark.parametrize(
    ("plugin", "mark"), [("pytest_asyncio.plugin", "asyncio"), ("anyio.pytest_plugin", "anyio")]
)
def test_the_fixture_works_inside_an_async_test(run_pytest, plugin, mark):
    source = f"""
@pytest.fixture
def anyio_backend():
    return "asyncio"

@pytest.mark.{mark}
async def test_async(cockpit):
    assert cockpit.run(team, "go", replies=replies).saw("editor", "5.9 m")
"""
    scope = "asyncio_default_fixture_loop_scope=function"
    options = ["-o", scope] if mark == "asyncio" else []
    run_pytest(TEAM + source, "-p", plugin, *options).assert_outcomes(passed=1)


def test_only_a_failing_test_prints_its_tree_and_its_findings(run_pytest):
    source = """
def test_passes(cockpit):
    cockpit.run(team, "a prompt that passes", replies=replies)

def test_fails(cockpit):
    run = cockpit.run(team, "go", replies={"a": [replies["a"][0], ""], "*": ["ok"]})
    assert run.findings == []
"""
    result = run_pytest(TEAM + source, "-rP")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(
        [
            "*- Cockpit -*",
            "all — success",
            "└─ p",
            "   └─ a — complete",
            '*a ▸ lookup {"port": "Dover"} → 5.9 m',
            "empty-result: *",
            "  Fix: *",
            "To open it: COCKPIT_HOME=* cockpit replay all-*",
        ]
    )
    assert result.stdout.str().count("- Cockpit -") == 1
