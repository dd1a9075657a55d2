"""A bad argument to run() or resume() is refused, and leaves the journal as it was."""

from contextlib import closing
from pathlib import Path

import pytest

from agent_cockpit import Answer, CockpitError, resume, run
from agent_cockpit.core.store.sqlite import SqliteJournal
from tests.model_server import delta, saying, stream
from tests.support import agent


def publish(n: int) -> str:
    """Publish it."""
    return "published"


TEAM = agent("a", tools=[publish], confirm=["publish"])
CALL = {"index": 0, "id": "c", "function": {"name": "publish", "arguments": '{"n": 1}'}}


def stored():
    with closing(SqliteJournal()) as journal:
        return [(thread, list(journal.pages(thread))) for thread in journal.threads()]


@pytest.fixture
async def question(server):
    server.answers = [stream(delta("tool_calls", tool_calls=[CALL])), saying("done")]
    report = await run(TEAM, "go", thread="t", model="openai:m", base_url=server.url)
    return report["pending"][0]["id"]


async def test_a_bad_argument_to_run_changes_nothing(question):
    before = stored()
    good = {"team": TEAM, "prompt": "hi", "model": "openai:other"}
    for thread in ("t", "new"):
        for bad in [
            {"prompt": [{"type": "text", "text": "hi"}]},
            {"prompt": None},
            {"prompt": b"hi"},
            {"team": "team.yaml"},
            {"team": [TEAM]},
            {"model": 5},
            {"model": Path("script.yaml")},
            {"model": "gpt-5"},
            {"model": "script:\0"},
            {"base_url": 8080},
            {"base_url": "localhost:8080"},
            {"base_url": "http://127.0.0.1/\nv1"},
            {"thread": 7},
            {"thread": "\ud83d"},
            {"to": ("chat", "trip")},
            {"to": "chat:trip"},
            {"to": "chat:trip", "create": "no"},
        ]:
            with pytest.raises(CockpitError):
                await run(**(good | {"thread": thread} | bad))
            assert stored() == before, bad


async def test_a_bad_argument_to_resume_changes_nothing(question):
    before = stored()
    for bad in [
        {"thread": None},
        {"answers": [Answer()]},
        {"answers": {1: Answer()}},
        {"answers": {"unknown": Answer()}},
        {"answers": {question: True}},
        {"answers": {question: Answer(approve="no")}},
        {"answers": {question: Answer(approve=False, text=["no"])}},
        {"answers": {question: Answer(args='{"n": 2}')}},
        {"answers": {question: Answer(args={1: 2})}},
        {"answers": {question: Answer(args={"n": {2}})}},
        {"answers": {question: Answer(args={"n": float("nan")})}},
    ]:
        with pytest.raises(CockpitError):
            await resume(**({"team": TEAM, "thread": "t", "model": "openai:other"} | bad))
        assert stored() == before, bad
    assert (await resume(TEAM, "t", {question: Answer(args={"n": 2})}))["outcome"] == "success"
