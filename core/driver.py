"""What the app, or a headless command, can ask of a run."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NoReturn, Protocol, runtime_checkable

from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.events import Event
from agent_cockpit.core.formats.json import Json

Sink = Callable[[Event], None]
Opening = Callable[[], Awaitable[None]]
"""What a command does with a driver once it is open: send a first message, or resume."""
Source = Literal["cockpit", "langgraph", "adk", "ag-ui", "otel", "cloudflare"]
Ability = Literal["send", "resume", "steer", "answer", "stop", "retry", "delete"]


@dataclass(frozen=True, slots=True)
class About:
    """What is being watched."""

    source: Source
    thread: str
    root: str
    """The name of the parent agent."""
    model: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Answer:
    """The user's answer to an approval or a question."""

    approve: bool = True
    text: str = ""
    """The reply to a question, or the reason for a denial, or a result in place of a call's."""
    args: dict[str, Json] | None = None
    """Arguments to run an approved tool with, in place of the model's."""
    always: bool = False
    """With an approval: let that tool run without asking for the rest of the run."""


class Driver(Protocol):
    """A Driver gives a front end one thread's events, and carries out its commands."""

    about: About

    def refusal(self, ability: Ability, branch: Branch = ROOT) -> str | None:
        """Why this cannot be done now, to the run or to that child; None if it can."""

    async def open(self, sink: Sink, *, attended: bool = False) -> None:
        """Give `sink` all that has happened so far, and from then on each event as it comes.

        Unless someone attends to its questions, a run that can only wait for them pauses.
        """

    async def send(self, text: str, to: Branch = ROOT, *, create: bool = False) -> None:
        """Start a run, of the root or a retained agent. How it went arrives as events."""

    async def resume(self, answers: Mapping[str, Answer]) -> None:
        """Go on with the last run, given answers to any of its questions by id."""

    def steer(self, text: str, branch: Branch = ROOT) -> None:
        """Speak to the agent on this branch, which hears it at its next step."""

    def answer(self, question_id: str, answer: Answer) -> None: ...

    def stop(self, branch: Branch = ROOT) -> None:
        """Cut short the run, or one child and all below it."""

    def leave(self) -> None:
        """The user is going. A run stops, unless it is one that goes on without them."""

    def retry(self, branch: Branch) -> None:
        """Start one child again."""

    async def delete(self, branch: Branch) -> None:
        """Stop a retained agent and all below it, and wipe them."""

    async def close(self) -> None:
        """Stop, store what is left, and let go of the thread."""


@dataclass(frozen=True, slots=True)
class InputForm:
    """This says what a run can be started with, besides a message."""

    template: Json
    """A value of the right shape, for the user to fill in."""
    schema: dict[str, Json] | None
    takes_text: bool
    """Whether a plain message can start a run too."""
    is_first: bool = True
    """Whether the thread has had no run, and no one else's is awaited."""


@runtime_checkable
class InputDriver(Protocol):
    """An InputDriver is a Driver that may also start a run with JSON."""

    async def input_form(self) -> InputForm | None:
        """None if its source takes only messages."""

    async def check_input(self, value: Json) -> None:
        """Raises InputError for a value that does not fit."""

    async def send_input(self, value: Json, text: str = "") -> None:
        """Start a run with this, and with a message too if there is text."""


class Recording:
    """The commands of a driver that only plays back what was saved."""

    def refusal(self, ability: Ability, branch: Branch = ROOT) -> str | None:
        return "This is a replay: nothing is running, and nothing can be sent."

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise RuntimeError(self.refusal("send"))

    send = _refuse
    resume = _refuse
    steer = _refuse
    answer = _refuse
    stop = _refuse
    leave = _refuse
    retry = _refuse
    delete = _refuse

    async def close(self) -> None:
        """A recording holds nothing open."""
