"""`check`, the Markdown export and `--screenshot`."""

import json
from xml.etree import ElementTree

from markdown_it import MarkdownIt

from tests.core.sources.replaying import recording
from tests.support import DRIFT_EXAMPLE, agent, cockpit, reported, run, scripted


def test_check_exits_1_on_a_finding_unless_its_rule_is_ignored():
    drifted = recording(DRIFT_EXAMPLE)
    assert reported("check", drifted, status=1)["findings"][0]["rule"] == "branch-drift"
    ignoring = "--ignore", "branch-drift", "--ignore", "unseen-result"
    assert reported("check", drifted, *ignoring)["findings"] == []
    assert cockpit("check", recording("adk/seed-workflow")).stdout == "No findings.\n"


async def test_a_markdown_export_holds_every_word_and_none_of_it_as_markup(folder):
    reply = "````\n![x](http://example.com/x.png) <img src=x> \x1b[2J\n````"
    await run(agent("a"), scripted(a=reply), "[a](b)", thread="`<b>t")
    assert cockpit("export", "`<b>t", "out.md").returncode == 0
    written = (folder / "out.md").read_text("utf-8")
    assert reply.replace("\x1b", "␛") in written
    assert not any(tag in MarkdownIt().render(written) for tag in ("<img", "<a ", "<b>"))


def test_a_screenshot_needs_no_terminal(folder):
    done = cockpit("demo", "--fast", "--screenshot", "end.svg", "--size", "100x30")
    assert done.returncode == 0
    shown = "".join(ElementTree.parse(folder / "end.svg").getroot().itertext()).replace("\xa0", " ")
    assert "archivist — complete" in shown
    assert cockpit("demo", "--screenshot", "end.png").returncode == 2


def test_the_report_is_strict_json_even_with_numbers_that_json_cannot_hold(folder):
    (folder / "nodes.py").write_text("def measure(): return [float('nan'), float('-inf')]")
    (folder / "team.yaml").write_text(
        "{root: a, agents: {a: {python: nodes.py:measure, output: x}}}"
    )

    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    for command in (["run", "team.yaml", "go", "--thread", "t"], ["replay", "t"], ["check", "t"]):
        report = json.loads(cockpit(*command, "--json").stdout, parse_constant=refuse)
        assert report["state"] == {"x": ["NaN", "-Infinity"]}
