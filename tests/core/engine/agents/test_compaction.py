import pytest

from agent_cockpit import Answer, Limits, Team
from agent_cockpit.core.analysis.sight import what_it_saw
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.models.base import ContextOverflowError, ModelReply
from tests.support import Session, agent, call, calling, resume, run, scripted


class Small:
    """A model that holds 1,000 tokens. It calls the tool that the user names, or else chats."""

    name = "small"

    def __init__(self, *, tells_window=False, characters_a_token=4, reply="Fine."):
        self.answered = []
        self.summaries = 0
        self.refusals = 0
        self._window = 1000 if tells_window else None
        self._most = 1000 * characters_a_token
        self._reply = reply

    async def context_window(self):
        return self._window

    async def reply(self, request, listener):
        if sum(len(message.text) for message in request.messages) > self._most:
            self.refusals += 1
            raise ContextOverflowError("Too long.", self._window)
        if request.instruction.startswith("Summarize"):
            self.summaries += 1
            return ModelReply(f"Gist {self.summaries}.", usage=Usage(7, 1))
        self.answered.append(request.messages)
        last = request.messages[-1]
        if last.role == "user" and last.text in ("log", "post"):
            return ModelReply(tool_calls=(call(last.text),), usage=Usage())
        return ModelReply(self._reply, usage=Usage())

    async def close(self):
        pass


def log() -> str:
    return "start " + "line " * 8000 + "end"


def post() -> str:
    return "posted"


def chat(turns):
    return [f"Turn {number}. " + "words " * 100 for number in range(turns)]


@pytest.mark.parametrize("characters_a_token", [1, 4])
async def test_a_result_that_overflows_is_cut_for_the_model_and_kept_whole(characters_a_token):
    model = Small(characters_a_token=characters_a_token)
    async with Session(agent("a", tools=[log]), model) as session:
        await session.driver.send("log")
        await session.driver.send("Thanks")
    report = session.report
    assert (report["outcome"], report["findings"]) == ("success", [])
    assert log() in [message["text"] for message in report["transcript"]]
    sent = model.answered[-1][2].text
    assert (sent[:5], sent[-3:], "left out" in sent) == ("start", "end", True)
    sight = what_it_saw(session.view, session.view.requests.all[-1])
    assert sent in [str(each.text) for each in sight.got]
    assert "cut short" in sight.missed[0].why


@pytest.mark.parametrize("tells_window", [False, True])
async def test_a_long_thread_is_summarized_again_and_again(tells_window):
    model = Small(tells_window=tells_window)
    report = await run(agent("a"), model, *chat(16))
    assert (report["outcome"], report["findings"], len(model.answered)) == ("success", [], 16)
    assert (model.refusals == 0) == tells_window
    last = model.answered[-1]
    assert last[0].text.endswith(f"Gist {model.summaries}.")
    assert [message.is_summary for message in last].count(True) == 1
    assert last[-1].text == chat(16)[-1]
    assert report["transcript"][0]["removed"] == "summarized"
    assert report["usage"]["input_tokens"] == 7 * model.summaries


async def test_a_summary_lasts_into_a_resumed_run_and_a_new_process():
    team = agent("a", tools=[post], confirm=["post"])
    await run(team, scripted(a="Fine."), *chat(8), thread="t")
    first = Small()
    (question,) = (await run(team, first, "post", thread="t"))["pending"]
    later = Small()
    report = await resume(team, later, "t", {question["id"]: Answer()})
    await run(team, later, "Thanks", thread="t")
    assert (report["outcome"], later.summaries, later.refusals) == ("success", 0, 0)
    assert later.answered[-1][0] == first.answered[-1][0]
    assert later.answered[-1][0].is_summary


async def test_a_message_that_can_never_fit_fails_its_run_but_not_the_thread():
    failed = await run(agent("a"), Small(), "word " * 3000, thread="t")
    assert "Send a shorter message" in failed["error"]
    assert (await run(agent("a"), Small(), "Hi", thread="t"))["outcome"] == "success"


async def test_the_last_step_forbids_tools_and_warns_that_the_answer_was_forced():
    model = scripted(a=[calling(call("post")), "So far: posted."])
    report = await run(Team(agent("a", tools=[post]), limits=Limits(steps=2)), model)
    assert [request.tool_choice for request in model.requests["a"]] == [None, "none"]
    assert report["outcome"] == "success"
    assert "was made to answer" in str(report["warnings"])
