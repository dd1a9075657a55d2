"""Threads are listed with what tells them apart, and named by `last` or by their start."""

from tests.commands import cockpit, reported
from tests.core.sources.replaying import recording
from tests.fake_server import FakeServer
from tests.support import agent, failing, journal_bytes, run, scripted

TEAM = "{model: 'script:script.yaml', root: a, agents: {a: {instruction: Answer.}}}"


async def two_threads():
    await run(agent("a"), scripted(a="Two words."), "When is high water?", thread="tides")
    await run(agent("a"), scripted(a=failing("No.")), "Book a seat.", thread="timetable")


async def test_the_list_gives_the_first_message_outcome_findings_and_spending():
    await two_threads()
    for _ in ("folded", "remembered"):
        failed, well = reported("threads")
        assert (failed["outcome"], failed["findings"]) == ("error", 1)
        assert (well["first_message"], well["findings"]) == ("When is high water?", 0)
        assert well["tokens"] == reported("replay", "tides")["usage"]["total_tokens"]
    assert "just now  error    1 finding" in cockpit("threads").stdout

    await run(agent("a"), scripted(), "Again.", thread="timetable")
    assert reported("threads")[0]["findings"] == 0
    cockpit("delete", "tides")
    assert b"high water" not in journal_bytes()


def test_a_fork_is_listed_under_its_origin(folder):
    (folder / "team.yaml").write_text(TEAM)
    (folder / "script.yaml").write_text("{pace: 0, replies: {a: [ok]}}")
    for name in ("origin", "other"):
        cockpit("run", "team.yaml", "go", "--thread", name)
    cockpit("fork", "ori", "--as", "copy")
    names = [row[:8].strip() for row in cockpit("threads").stdout.splitlines()[1:]]
    assert names == ["origin", "↳ copy", "other"]
    assert reported("run", "team.yaml", "more", "--thread", "last")["thread"] == "copy"
    assert reported("run", "team.yaml", "new", "--thread", "ot")["thread"] == "ot"


async def test_a_command_takes_last_or_a_start_that_only_one_name_has():
    await two_threads()
    assert reported("replay", "last")["thread"] == "timetable"
    assert reported("check", "tid")["thread"] == "tides"
    assert reported("diff", "tid", "tides")["same"]
    unclear = cockpit("export", "ti")
    assert unclear.returncode == 2
    assert "timetable, tides" in unclear.stderr


async def test_a_script_cannot_delete_a_thread_by_the_start_of_its_name():
    await two_threads()
    assert cockpit("delete", "tid", "--yes").returncode == 2
    assert cockpit("delete", "last").returncode == 0
    assert [each["name"] for each in reported("threads")] == ["tides"]


def test_an_attached_thread_can_have_a_name():
    with FakeServer("ag-ui") as server:
        server.reply(200, recording("ag_ui/nested").read_bytes())
        assert reported("attach", server.url, "hi", "--as", "chat")["thread"] == "chat"
        assert "exists" in cockpit("attach", server.url, "hi", "--as", "chat").stderr
        assert reported("attach", server.url, "more", "--thread", "last")["thread"] == "chat"
