"""Builders that the tests share."""

import asyncio
import socket
from collections import defaultdict
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from agent_cockpit import Agent, Team
from agent_cockpit.core import events as ev
from agent_cockpit.core.analysis.report import report
from agent_cockpit.core.branch import Segment
from agent_cockpit.core.driver import About
from agent_cockpit.core.engine.launch import launch
from agent_cockpit.core.messages import Message, ToolCall
from agent_cockpit.core.models.scripted import ScriptedModel, ScriptedReply
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.view.run_view import RunView
from tests.commands import COCKPIT, cockpit, reported  # noqa: F401

RECORDINGS = Path(__file__).parent / "core" / "sources" / "recordings"
DRIFT_EXAMPLE = Path(__file__).parent.parent / "examples" / "adk-drift"


class Script(ScriptedModel):
    """The scripted model, which keeps its requests and can hold an agent in mid-reply."""

    def __init__(self, replies):
        super().__init__(replies)
        self.requests = defaultdict(list)
        self.delays = {}
        self._holds = {}

    def hold(self, agent, words=0, reply=0):
        """Stop this reply after so many words. Gives the events `reached` and `release`."""
        gate = asyncio.Event(), asyncio.Event()
        self._holds[agent, reply] = [words, *gate]
        return gate

    async def reply(self, request, listener):
        self.requests[request.agent].append(request)
        return await super().reply(request, listener)

    async def pause(self, request):
        if hold := self._holds.get((request.agent, request.replies_so_far)):
            hold[0] -= 1
            if hold[0] < 0:
                hold[1].set()
                await hold[2].wait()
        for _ in range(self.delays.get(request.agent, 1)):
            await asyncio.sleep(0)

    def heard(self, agent, request=-1):
        """The texts in one of an agent's requests, by default its last."""
        return [message.text for message in self.requests[agent][request].messages]


def scripted(**replies):
    def listed(given):
        given = given if isinstance(given, list) else [given]
        return [ScriptedReply(reply) if isinstance(reply, str) else reply for reply in given]

    return Script({"*": listed("ok")} | {name: listed(given) for name, given in replies.items()})


def calling(*calls, text=""):
    return ScriptedReply(text, calls=calls)


def call(name, id="", **args):
    return ToolCall(id, name, args)


def task(agent, description="Do it.", id=""):
    return call("task", id, subagent_type=agent, description=description)


def failing(error, text=""):
    return ScriptedReply(text, error=error)


def agent(name, **options):
    return Agent(name, f"You are {name}.", **options)


def _bytes_in_home():
    return b"".join(path.read_bytes() for path in SqliteJournal().home.rglob("*") if path.is_file())


HOST = SimpleNamespace(launch=launch, journal=SqliteJournal, stored_bytes=_bytes_in_home)
"""Where teams run. tests/workers puts a worker in its place."""


class Session:
    """A team on a thread, with a view that follows it."""

    def __init__(self, team, model, thread=None, attended=False, **options):
        self.attended = attended
        team = team if isinstance(team, Team) else Team(team)
        self.driver = HOST.launch(team, model=model, thread=thread, **options)
        self.view = RunView()
        self.events = []

    async def __aenter__(self):
        await self.driver.open(self._take, attended=self.attended)
        return self

    async def __aexit__(self, *_):
        await self.driver.close()

    def _take(self, event):
        self.events.append(event)
        self.view.apply(event)

    def start(self, text="go"):
        return asyncio.create_task(self.driver.send(text))

    async def order(self, command, *arguments):
        """Return once the run has it: at once in one process, and a moment later on a worker."""
        command(*arguments)
        await asyncio.gather(*getattr(self.driver, "_chores", ()))

    def branch(self, name):
        (found,) = [each for each in self.view.children.all if each.name == name]
        return found.node.branch

    async def questions(self, count):
        """The open questions by asker, once there are so many."""
        await until(lambda: len(self.view.pending) == count)
        return {question.asker: question.id for question in self.view.pending.values()}

    @property
    def has_tool_result(self):
        done = (event for event in self.events if isinstance(event, ev.MessageDone))
        return any(event.message.role == "tool" for event in done)

    @property
    def report(self):
        return report(self.view, self.driver.about)


async def run(team, model, *prompts, **options):
    async with Session(team, model, **options) as session:
        for prompt in prompts or ["go"]:
            await session.driver.send(prompt)
    return session.report


async def resume(team, model, thread, answers=None):
    async with Session(team, model, thread) as session:
        await session.driver.resume(answers or {})
    return session.report


def stored(name):
    """A thread's events, and the steps of its first run."""
    with closing(HOST.journal()) as journal:
        thread = journal.get(name)
        events = [event for page in journal.pages(thread) for event in page]
        return events, journal.steps(thread, "1/")


def ask(kind, name, message="Hello."):
    return ToolCall("", "ask", {"agent": kind, "name": name, "message": message})


def journal_bytes():
    return HOST.stored_bytes()


def rewound(writes, name, root):
    """A thread as `kill -9` would leave it after these writes. Gives its finished steps' ids."""
    with closing(SqliteJournal()) as journal:
        thread = journal.create(name, root)
        for write in writes:
            journal.append(thread, *write)
    return {step.id for step in stored(name)[1] if step.kind == "done"}


@contextmanager
def noting_writes():
    writes = []
    append = SqliteJournal.append

    def noting(journal, thread, events, steps):
        writes.append((list(events), dict(steps)))
        append(journal, thread, *writes[-1])

    with patch.object(SqliteJournal, "append", noting):
        yield writes


def transfer(name):
    return calling(call("transfer_to_agent", agent_name=name))


async def until(condition, seconds=20):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.002)


def texts(messages, role=None):
    return [message["text"] for message in messages if role in (None, message["role"])]


def child(report, name):
    (found,) = [each for each in report["children"] if each["name"] == name]
    return found


def statuses(report):
    return [(each["name"], each["detail"] or each["status"]) for each in report["children"]]


def subgraph(name, id="1"):
    return (Segment("subgraph", name, id),)


def tool_child(id, part=0):
    return (Segment("tool", "tools", id, part),)


def says(text, branch=(), id=None, role="assistant", calls=(), **fields):
    message = Message(id or text, role, text=text, tool_calls=tuple(calls))
    return ev.MessageDone(branch=branch, message=message, **fields)


def result(call_id, text="done", branch=(), failed=False, invocation=None):
    message = Message(f"result-{call_id}", "tool", text=text, tool_call_id=call_id, failed=failed)
    return ev.MessageDone(branch=branch, message=message, invocation=invocation)


def report_of(view):
    return report(view, About("langgraph", "thread", "graph"))


def fold(*events, transcript_nodes=()):
    view = RunView(transcript_nodes)
    for event in (ev.RunStarted(), *events):
        view.apply(event)
    return report_of(view)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
