from pathlib import Path

import pytest

from agent_cockpit import CockpitError, Parallel, Sequence
from agent_cockpit.core.events import Delta
from tests.support import Session, agent, run, texts


def script(text):
    Path("script.yaml").write_text(f"version: 1\npace: 0\nreplies:\n{text}")
    return "script:script.yaml"


async def test_replies_are_counted_by_agent_and_branch_and_the_last_repeats(folder):
    team = Sequence("s", [Parallel("p", ["a"]), agent("a"), agent("b")])
    report = await run(team, script('  a: [one, two]\n  "*": [no]'), "1", "2", "3")
    assert texts(report["transcript"], "assistant") == ["one", "no", "two", "no", "two", "no"]
    assert texts(report["children"][0]["messages"]) == ["one", "two", "two"]


async def test_a_reply_streams_a_word_at_a_time(folder):
    async with Session(agent("a"), script('  a: ["one  two\\nthree"]')) as session:
        await session.driver.send("go")
    assert [e.text for e in session.events if isinstance(e, Delta)] == ["one  ", "two\n", "three"]


async def test_calls_have_json_arguments_and_may_come_several_at_once(folder):
    spec = script("  a: [{call: f, args: {n: 2, s: '2', w: no}}, [{call: g}, {call: h}], end]")
    replies = [m for m in (await run(agent("a"), spec))["transcript"] if m["role"] == "assistant"]
    assert replies[0]["tool_calls"][0]["args"] == {"n": 2, "s": "2", "w": "no"}
    assert [call["name"] for call in replies[1]["tool_calls"]] == ["g", "h"]


async def test_a_missing_agent_and_a_wrong_key_say_how_to_mend_the_script(folder):
    assert "no reply for 'a'" in (await run(agent("a"), script("  b: [x]")))["error"]
    with pytest.raises(CockpitError, match=r"script.yaml:6: .*Did you mean 'call'\?"):
        await run(agent("a"), script("  a:\n    - x\n    - {cal: f}"))
