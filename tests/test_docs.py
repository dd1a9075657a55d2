"""The manual's examples run, and what it lists is what there is."""

import dataclasses
import inspect
import json
import re
import shlex
import shutil

import click
import pytest

import agent_cockpit
from agent_cockpit.app.app import CockpitApp
from agent_cockpit.app.keys import KEYS
from agent_cockpit.cli.main import cockpit as command_group
from agent_cockpit.cli.thread_names import ThreadName
from agent_cockpit.core.analysis.findings.rules import RULE_IDS
from agent_cockpit.core.branch import DEEPEST_BRANCH
from agent_cockpit.core.engine.tools.builtin import BUILT_IN
from agent_cockpit.core.engine.tools.outcome import LONGEST_TRACEBACK
from agent_cockpit.core.engine.tools.running_call import MOST_YIELDED
from agent_cockpit.core.formats import patches, small_file, sse, yaml
from agent_cockpit.core.formats.json import DEEPEST
from agent_cockpit.core.models import caps
from agent_cockpit.core.sources.decoding import frames
from agent_cockpit.core.sources.files import gunzip
from agent_cockpit.core.sources.live import http
from agent_cockpit.core.store.playback import SavedThread
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.view.run_view import RunView
from tests.manual import ROOT, Block, Page, Reader, all_pages, assert_same_output, page
from tests.scenes import Scene, drawn, running, screen_text
from tests.support import cockpit, reported

PAGES = all_pages()
REFERENCE_PAGES = [each for each in PAGES if each.path.name != "tutorial.md"]
COMMANDS = command_group.commands
MIB = 1024 * 1024
DOCS_SCRIPT = """\
pace: 0
replies: {planner: ['{"topics": ["tides"]}'], critic: [done], "*": [ok]}
"""
PATH = re.compile(
    r"""[\w./-]+\.(py|md|txt|toml|tcss|sse|sh|html|sqlite3)  # a file, by its suffix
    | [\w.][\w./-]*/  # a folder
    | (\.ci|benchmarks|cockpit|core|docs|examples|screenshots|scripts|tests|widgets)/[\w./-]+
    """,
    re.VERBOSE,
)
# Files that a user writes or that Cockpit makes, and so are not in the repository.
NOT_IN_THE_REPOSITORY = {
    ".cache/",
    "../notes.txt",
    "file.py",
    "journal.format-N.sqlite3",
    "journal.sqlite3",
    "snapshot_report.html",
}


class SavedRun(Scene):
    def __init__(self, thread):
        self.driver = SavedThread(SqliteJournal(), thread)
        self.app = CockpitApp(self.driver, RunView())


def keys_in(sentence):
    """The keys that it tells the reader to press, as Textual names them."""
    keys = re.findall(r"`(.|enter|esc|tab)`", sentence)
    return ["escape" if key == "esc" else key for key in keys]


def first_words(pieces):
    """The name in each piece of code, such as `run` in `await run(agent)`."""
    return {re.match(r"(?:await )?([\w-]+)", piece)[1] for piece in pieces}


def public_members(cls):
    names = {*dir(cls), *inspect.get_annotations(cls)}
    names.update(re.findall(r"self\.(\w+)", inspect.getsource(cls)))
    return {name for name in names if not name.startswith("_")}


# The examples


def test_the_tutorial_works_as_written(folder, monkeypatch):
    # Its pytest gets Cockpit's plugin alone, however this checkout was installed.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "agent_cockpit.testing.plugin")
    reader = Reader(monkeypatch)
    reader.follow(page("tutorial").blocks)
    assert reader.compared >= 8


async def test_the_keys_of_the_tutorial_lead_to_its_bug(folder, monkeypatch):
    tutorial = page("tutorial")
    blocks = tutorial.blocks
    replay = blocks.index(Block("sh", "cockpit replay first\n"))
    Reader(monkeypatch).follow(blocks[:replay])
    section = tutorial.path.read_text("utf-8").partition("cockpit replay first\n```\n\n1.")[2]
    steps = section.partition("\n\n")[0].splitlines()
    sights = ["(empty)", "Take the 9:40 ferry", "What writer saw"]
    async with running(SavedRun("first")) as pilot:
        for step, sight in zip(steps, sights, strict=True):
            await pilot.press(*keys_in(step))
            await drawn(pilot)
            assert sight in screen_text(pilot.app), step


def test_a_command_shown_with_its_output_gives_that_output(folder, monkeypatch):
    shutil.copytree(ROOT / "examples", folder / "examples")
    reader = Reader(monkeypatch)
    for each in REFERENCE_PAGES:
        reader.follow(block for block in each.blocks if block.language != "sh")
    assert reader.compared >= 2


@pytest.mark.parametrize(
    "block",
    [
        Block("console", "$ echo one\ntwo\n"),
        Block("console", "$ echo one\none\ntwo\n"),
        Block("console", "$ false\n"),
        Block("console", "$ false\n$ true\n"),
        Block("console", "$ false\n$ echo $?\n0\n"),
        Block("sh", "false\n"),
    ],
)
def test_a_page_that_misleads_its_reader_fails(block, monkeypatch):
    with pytest.raises(AssertionError):
        Reader(monkeypatch).follow([block])


def test_children_may_race_but_each_keeps_its_own_order():
    assert_same_output("  [b] one\n  [a] one\n  [b] two\n", "  [a] one\n  [b] one\n  [b] two\n")
    with pytest.raises(AssertionError):
        assert_same_output("  [b] two\n  [b] one\n", "  [b] one\n  [b] two\n")


def test_the_teams_in_the_manual_run(folder):
    (folder / "ok.yaml").write_text(DOCS_SCRIPT)
    teams = []
    for each in REFERENCE_PAGES:
        for block in each.blocks:
            if not block.file_name:
                continue
            (folder / block.file_name).write_text(block.text)
            if "\nroot: " in block.text:
                teams.append(block.file_name)
            elif "\nteam = " in block.text:
                teams.append(f"{block.file_name}:team")
    assert len(teams) >= 7
    for team in teams:
        done = cockpit("run", team, "go", "--model", "script:ok.yaml")
        assert done.returncode == 0, (team, done.stderr)


def test_every_other_command_shown_is_one_that_cockpit_takes(monkeypatch):
    # To look a name up would connect to the database that an example names.
    monkeypatch.setattr(ThreadName, "convert", lambda self, value, param, ctx: value)
    scripts = [block.text for each in PAGES for block in each.blocks if block.language == "sh"]
    lines = re.findall(r"(?:^|\| )cockpit ([^|\n]*)", "".join(scripts), re.MULTILINE)
    assert len(lines) > 10
    for line in lines:
        name, *arguments = shlex.split(line, comments=True)
        COMMANDS[name].make_context(name, arguments)


# The lists. Each is compared with one table, where a reader would look it up.


def test_the_commands_are_listed():
    usages = page("commands").listed("Command")
    assert {usage.split()[1] for usage in usages if usage != "cockpit"} == set(COMMANDS)


def test_each_flag_is_listed_with_the_commands_that_take_it():
    listed = set()
    for flags, commands, _ in page("commands").rows("Flag"):
        listed.update((name, flag) for name in commands.code for flag in first_words(flags.code))
    taken = set()
    for name, command in COMMANDS.items():
        options = [each for each in command.params if isinstance(each, click.Option)]
        taken.update((name, flag) for option in options for flag in option.opts)
    assert listed == taken


def test_every_flag_that_a_sentence_names_exists():
    flags = {flag for each in COMMANDS.values() for option in each.params for flag in option.opts}
    for each in PAGES:
        ours = [code for code in each.code if code.startswith(("cockpit ", "--"))]
        named = set(re.findall(r"--[\w-]+", " ".join(ours)))
        assert named <= flags, each.path.name


def test_every_key_is_listed():
    keys = {name for key in KEYS.values() for name in key.shown}
    assert keys - set(page("screen").listed("Key")) == set()


def test_the_rules_are_listed():
    assert set(page("findings").listed("Rule")) == set(RULE_IDS)


def test_the_keys_of_the_report_are_listed():
    paused = reported("demo", "approval", "--fast", status=3)
    drifted = reported("replay", ROOT / "examples" / "adk-drift.sse")
    examples = {
        "the report": paused,
        "a child": paused["children"][0],
        "a message": paused["transcript"][0],
        "a usage": paused["usage"],
        "a question": paused["pending"][0],
        "a request": paused["requests"][0],
        "a visit": paused["visits"][0],
        "a finding": drifted["findings"][0],
    }
    for name, example in examples.items():
        assert set(page("formats").listed(f"Key of {name}")) == set(example), name


def test_the_keys_of_a_retained_agent_are_listed():
    thread = reported("demo", "inbox", "--fast")["thread"]
    first = reported("agents", thread)[0]
    assert set(page("retained").listed("Key of an agent")) == set(first)


def test_the_keys_of_a_team_file_are_listed():
    keys = json.loads(cockpit("schema").stdout)["properties"]
    teams = page("teams")
    assert set(teams.listed("Key of the file")) == set(keys)
    listed = {*teams.listed("Kind"), *teams.listed("Other key of an agent")}
    assert listed == set(keys["agents"]["additionalProperties"]["properties"])


def test_the_limits_are_listed_with_their_defaults():
    listed = {name.code[0]: default.text for name, default, _ in page("teams").rows("Limit")}
    defaults = dataclasses.asdict(agent_cockpit.Limits())
    assert listed == {
        name: "none" if default is None else f"{default:,}" for name, default in defaults.items()
    }


def test_the_limits_on_input_are_listed_with_their_values():
    listed = {
        what.text: limit.text for what, limit, _ in page("guarantees").rows("What is limited")
    }
    assert listed == {
        "A frame, or a JSON document": f"{sse.LARGEST_FRAME / MIB:g} MiB",
        "JSON nesting": f"{DEEPEST}",
        "The depth of a branch": f"{DEEPEST_BRANCH}",
        "AG-UI state after a `copy` or `move`": f"{patches._MOST_VALUES:,} values",
        "Warnings of broken frames": f"{frames._MOST_WARNINGS:,}",
        "Unpacked gzip": f"{gunzip.LARGEST_UNPACKED / MIB / 1024:g} GiB",
        "Lines for each packed byte of gzip": (
            f"{gunzip._MOST_LINES_PER_BYTE}, after the first {gunzip._FREE_LINES:,} lines"
        ),
        "A team file or script": f"{small_file.LARGEST / MIB:g} MiB",
        "Nesting in a team file or script": f"{DEEPEST}",
        "A team file or script with its aliases expanded": (
            f"{yaml._LARGEST_EXPANDED:,} characters, "
            f"where each value counts as {yaml._COST_OF_VALUE} more"
        ),
        "A model's reply, with its thinking and tool calls": f"{caps.LONGEST_REPLY:,} characters",
        "Bytes in a row that add nothing to a reply": f"{caps.MOST_FILLER / MIB:g} MiB",
        "Time in which only keep-alives come": f"{caps.LONGEST_FILLER_SECONDS / 60:g} minutes",
        "The body of a model server's error": (
            f"{caps.LONGEST_ERROR / 1024:g} KiB, or {caps.LONGEST_ERROR_SECONDS} s"
        ),
        "The body of an attached server's error": (
            f"{http._ERROR_LIMIT.size / 1024:g} KiB, or {http._ERROR_LIMIT.seconds} s"
        ),
        "Its answer while Cockpit detects its kind": (
            f"{http._PROBE_LIMIT.size / MIB:g} MiB, or {http._PROBE_LIMIT.seconds} s"
        ),
        "Any other JSON reply from it": (
            f"{http._JSON_LIMIT.size / MIB:g} MiB, or {http._JSON_LIMIT.seconds} s"
        ),
        "A traceback": f"{LONGEST_TRACEBACK:,} characters",
        "What a generator yields as a function node or `ctx.step`": (
            f"{MOST_YIELDED:,} characters, or `limits.tool_output` if that is more"
        ),
        "A tool's result": "[`limits.tool_output`](teams.md#limits)",
    }


def test_the_built_in_tools_are_listed_with_their_parameters():
    signatures = set()
    for name, function in BUILT_IN.items():
        signatures.add(f"{name}({', '.join(inspect.signature(function).parameters)})")
    assert set(page("teams").listed("Tool")) == signatures


def test_the_public_names_are_listed():
    assert first_words(page("python").listed("Name")) == set(agent_cockpit.__all__)


@pytest.mark.parametrize(
    ("page_name", "title", "cls"),
    [
        ("workflows", "Member of `Context`", agent_cockpit.Context),
        ("retained", "Member of `AgentRef`", agent_cockpit.AgentRef),
        ("retained", "Field of `AgentRequest`", agent_cockpit.AgentRequest),
    ],
)
def test_the_members_of_a_public_class_are_listed(page_name, title, cls):
    assert first_words(page(page_name).listed(title)) == public_members(cls)


# The references


@pytest.mark.parametrize("each", PAGES, ids=lambda each: each.path.name)
def test_every_link_leads_to_a_file_and_a_heading(each):
    for link in each.links:
        if link.startswith("https://"):
            continue
        name, _, anchor = link.partition("#")
        target = each.path.parent / name if name else each.path
        assert target.is_file(), link
        assert not anchor or anchor in Page(target).anchors, link


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    assert {f"docs/{each.path.name}" for each in others} - set(readme.links) == set()


@pytest.mark.parametrize("each", PAGES, ids=lambda each: each.path.name)
def test_every_path_named_exists(each):
    """A path is written in full, from the top of the repository."""
    examples = {block.file_name for block in each.blocks}
    words = {word.partition(":")[0] for code in each.code for word in code.split()}
    missing = {word for word in words if PATH.fullmatch(word) and not (ROOT / word).exists()}
    assert missing - examples - NOT_IN_THE_REPOSITORY == set()


def test_every_make_target_named_exists():
    targets = set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE))
    code = [piece for each in PAGES for piece in each.code]
    code += [block.text for each in PAGES for block in each.blocks if block.language == "sh"]
    named = set(re.findall(r"\bmake ([a-z-]+)", "\n".join(code)))
    assert "demo" in named
    assert named - targets == set()


def test_each_field_report_names_tests_that_exist():
    named = [code for code in Page(ROOT / "tests" / "field-reports.md").code if "test_" in code]
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    assert named
    assert [name for name in named if f"def {name}(" not in tests] == []
