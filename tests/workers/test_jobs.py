"""What a job leaves in the database, and what its worker checks before doing it."""

import asyncio

import pytest

from agent_cockpit import Answer, Limits, Parallel, Python, Sequence, Team
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.models.base import NoAnswerError
from agent_cockpit.core.workers.news import news_from_row, news_to_row
from agent_cockpit.core.workers.queues import Queues
from tests.support import Session, agent, call, calling, run, scripted, until
from tests.workers.test_both_hosts import use_a_worker

pytestmark = pytest.mark.workers
__all__ = ["use_a_worker"]
KEY = "sk-4f9c2d71b8e3a650"


async def test_no_key_is_in_the_database_while_a_run_goes_on(
    use_a_worker, url, postgres, monkeypatch
):
    monkeypatch.setenv("SERVICE_KEY", KEY)
    got = []

    def fetch(key: str) -> str:
        """Fetch it."""
        got.append(key)
        return f"fetched with {key}"

    def publish() -> str:
        """Publish it."""
        return "published"

    model = scripted(
        a=[calling(call("fetch", key=KEY), text=f"Using {KEY}"), calling(call("publish")), "Done."]
    )
    use_a_worker()
    team = agent("a", tools=[fetch, publish], confirm=["publish"])
    async with Session(team, model, attended=True) as session:
        running = session.start(f"My key is {KEY}")
        questions = await session.questions(1)
        stored = await asyncio.to_thread(postgres.dump, url)
        session.driver.answer(questions["a"], Answer())
        await running
    assert "cockpit_job" in stored
    assert KEY not in stored
    assert got == [KEY]
    assert model.requests["a"][0].messages[0].text == f"My key is {KEY}"


async def test_a_model_call_that_waited_in_the_queue_is_not_made_once_the_cap_is_spent(
    use_a_worker, monkeypatch
):
    """The second job reaches its queue only when the first has ended."""
    submit = Queues.submit
    held = []

    def submit_all_but_the_second(*arguments):
        held.append(arguments)
        if len(held) == 1:
            submit(*arguments)

    monkeypatch.setattr(Queues, "submit", submit_all_but_the_second)
    model = scripted()
    use_a_worker()
    team = Team(Parallel("both", [agent("a"), agent("b")]), limits=Limits(tokens=1))
    async with Session(team, model) as session:
        running = session.start()
        await until(lambda: session.view.children.counts["complete"] == 1)
        await asyncio.to_thread(submit, *held[1])
        await running
    assert len(model.requests) == 1
    assert session.report["outcome"] == "error"
    assert "limits.tokens" in session.report["error"]


@pytest.mark.parametrize(
    "row",
    [
        ["job", "try", "began", "worker"],
        ["job", "try", "delta", "text", "thinking"],
        ["job", "try", "retry", "busy"],
        ["job", "try", "warn", "cut short"],
        ["job", "", "done", {"value": None}],
        ["job", "", "done", {"error": "broken"}],
        ["job", "", "done", {"cut_off": True}],
    ],
)
def test_news_that_the_first_release_left_in_an_inbox_is_read(row):
    assert news_to_row(news_from_row(row))[: len(row)] == row


async def test_a_key_that_a_function_node_returns_reaches_the_next_one_whole(
    use_a_worker, url, postgres, monkeypatch
):
    monkeypatch.setenv("SERVICE_KEY", KEY)
    got = []

    def load():
        return KEY

    def use(key):
        got.append(key)
        raise ValueError(f"{key} was refused")

    use_a_worker()
    team = Sequence("both", [Python("load", load, output="key"), Python("use", use)])
    report = await run(team, scripted())
    assert got == [KEY]
    assert "[SERVICE_KEY] was refused" in report["error"]
    assert KEY not in str(report) + postgres.dump(url)


class Wasteful:
    """A model that is paid for two attempts at each call, and never answers."""

    name = "wasteful"

    async def reply(self, request, listener):
        listener.retry("it broke", Usage(10, 1))
        raise NoAnswerError("It was cut off.", Usage(100, 20))

    async def close(self):
        pass


async def test_attempts_that_gave_no_answer_count_in_the_usage_and_the_limit(use_a_worker):
    async def insist(ctx):
        await ctx.run("a")
        await ctx.run("a")

    use_a_worker()
    team = Team(Python("insist", insist, agents=[agent("a")]), limits=Limits(tokens=50))
    report = await run(team, Wasteful())
    assert "131 tokens" in report["error"]
    assert (report["usage"]["total_tokens"], report["usage"]["complete"]) == (131, True)
    assert [row["model"] for row in report["usage_by_model"]] == ["wasteful"]
