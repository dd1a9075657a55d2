"""What a test can ask of a run, and how it goes on with one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agent_cockpit.arguments import checked_answer, require_text
from agent_cockpit.core.analysis.answers import check_answers
from agent_cockpit.core.analysis.report import report
from agent_cockpit.core.analysis.sent import Said, calls_of
from agent_cockpit.core.driver import Ability, Answer, Driver
from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.messages import Handback
from agent_cockpit.core.view.requests import Request
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child
from agent_cockpit.testing.loop import LoopThread
from agent_cockpit.testing.summary import summary_of


class Run:
    """A Run is a thread as it stands now. Each method that goes on with it returns it again."""

    def __init__(
        self,
        driver: Driver,
        view: RunView,
        loop: LoopThread,
        agents: Sequence[str],
        home: Path | None,
    ) -> None:
        """A recording has neither a list of its `agents` nor a journal's `home`."""
        self._view = view
        self._driver = driver
        self._loop = loop
        self._agents = agents
        self._home = home
        self._report: dict[str, Any] | None = None

    def __repr__(self) -> str:
        return f"<Run {self._driver.about.thread}: {self.outcome}>"

    def __str__(self) -> str:
        return summary_of(self._view, self._driver.about, self._home)

    # What happened

    @property
    def report(self) -> dict[str, Any]:
        if self._report is None:
            self._report = report(self._view, self._driver.about)
        return self._report

    @property
    def outcome(self) -> str:
        return str(self.report["outcome"])

    @property
    def output(self) -> Any:
        return self.report["output"]

    @property
    def findings(self) -> list[dict[str, Any]]:
        return list(self.report["findings"])

    @property
    def pending(self) -> list[dict[str, Any]]:
        return list(self.report["pending"])

    def calls(self, tool: str) -> list[dict[str, Any]]:
        """The arguments of each call that a model made to this tool, at any depth, in order."""
        __tracebackhide__ = True
        require_text("tool", tool)
        # A message may be in several streams, and be known by several ids.
        replies = {owned.entry for owned in Said(self._view).by_id.values()}
        found = []
        for reply in sorted(replies, key=lambda entry: entry.began.number):
            found += [call.args for call in calls_of(reply) if call.name == tool]
        return found

    def saw(self, agent: str, text: str) -> bool:
        """Whether the text was in the instruction or a message of any request by this agent."""
        __tracebackhide__ = True
        require_text("agent", agent)
        require_text("text", text)
        said = Said(self._view)
        for request in self._requests_of(agent):
            if any(text in part for part in _texts_sent(request, said)):
                return True
        return False

    def _requests_of(self, agent: str) -> list[Request]:
        """Raises if there are none to go by, so that `not run.saw(...)` cannot pass by mistake."""
        __tracebackhide__ = True
        by_name: dict[str, list[Request]] = {name: [] for name in self._agents}
        for request in self._view.requests.all:
            for name in self._names_of(request):
                by_name.setdefault(name, []).append(request)
        if agent in by_name:
            return by_name[agent]
        if self._agents:
            raise InputError(f"{agent!r} is not in the team. {suggest(agent, by_name)}")
        hint = suggest(agent, by_name) or "It was recorded without any."
        raise InputError(f"The recording has no model request by {agent!r}. {hint}")

    def _names_of(self, request: Request) -> list[str]:
        """In a graph, the author may be a node such as `model`, inside the agent that is meant."""
        names = [request.call.author]
        if not self._agents:
            names.append(request.call.node)
            if isinstance(request.stream, Child):
                names.append(request.stream.name)
        return [name for name in dict.fromkeys(names) if name]

    # Going on

    def send(self, prompt: str) -> "Run":
        """Send another message on the same thread."""
        __tracebackhide__ = True
        require_text("prompt", prompt)
        self._require("send")
        self._report = None
        self._loop.wait_for(self._driver.send(prompt))
        return self

    def approve(self, id: str | None = None, *, args: dict[str, Any] | None = None) -> "Run":
        """Let the waiting call run, with other `args` if they are given."""
        __tracebackhide__ = True
        return self._give(id, Answer(args=args))

    def deny(self, id: str | None = None, *, reason: str = "") -> "Run":
        """Refuse the waiting call, or decline the question."""
        __tracebackhide__ = True
        return self._give(id, Answer(approve=False, text=reason))

    def answer(self, text: str, id: str | None = None) -> "Run":
        """Answer the waiting question in words."""
        __tracebackhide__ = True
        require_text("text", text)
        return self._give(id, Answer(text=text))

    def _give(self, id: str | None, answer: Answer) -> "Run":
        __tracebackhide__ = True
        if not self._view.pending:
            raise InputError(f"Nothing waits for an answer. The outcome is {self.outcome!r}.")
        self._require("resume")
        answer = checked_answer("answer", answer)
        id = self._only_question() if id is None else id
        require_text("id", id)
        self._check_kind(id, answer)
        check_answers(self._view.pending, {id: answer})
        self._report = None
        self._loop.wait_for(self._driver.resume({id: answer}))
        return self

    def _only_question(self) -> str:
        __tracebackhide__ = True
        first, *others = self._view.pending
        if others:
            raise InputError(
                f"{len(others) + 1} questions are waiting. Say which you mean, "
                "as in id=run.pending[0]['id']."
            )
        return first

    def _check_kind(self, id: str, answer: Answer) -> None:
        """The command's own check would name flags as the fix."""
        __tracebackhide__ = True
        question = self._view.pending.get(id)
        if question is None or not answer.approve:
            return
        if question.kind == "question" and not answer.text:
            raise InputError(f"{question.text!r} needs words. Use run.answer(text).")
        if question.kind == "approval" and answer.text:
            raise InputError(f"{question.text!r} is an approval. Use run.approve() or run.deny().")

    def _require(self, ability: Ability) -> None:
        __tracebackhide__ = True
        refusal = self._driver.refusal(ability)
        if refusal:
            raise InputError(refusal)


def _texts_sent(request: Request, said: Said) -> list[str]:
    texts = [request.instruction or ""]
    for message in said.got_by(request):
        texts.append(str(message.text))
        if isinstance(message, Handback):
            continue
        # Of another agent's reply, Cockpit sends only the words.
        if message.author == request.call.author or request.is_verbatim:
            texts += [as_text(call.args) for call in calls_of(message)]
    return texts
