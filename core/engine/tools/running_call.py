"""The call that is under way, as the code inside it can reach it."""

from collections.abc import Callable
from contextvars import Context, ContextVar, copy_context
from dataclasses import dataclass, field

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Attachment
from agent_cockpit.core.text.secrets import known_secrets, with_markers

MOST_YIELDED = 10_000_000
"""The characters that a generator may yield where its result is data, and so cannot be cut."""

_current: "ContextVar[RunningCall]" = ContextVar("running_call")


@dataclass(slots=True)
class RunningCall:
    """A running call holds what one call of a tool or function shares with whoever waits for it."""

    key: str | None = None
    most_yielded: int = MOST_YIELDED
    """How many characters are taken from a generator."""
    may_be_cut: bool = False
    """Whether a generator that yields more is cut short. Otherwise the call fails."""
    was_cut: bool = False
    output_so_far: Callable[[], Json] | None = None
    """Gives what the call has to show if its time runs out."""
    markers_made: set[str] = field(default_factory=set)
    attachments: list[Attachment] | None = None
    """The files of its result. None unless that result is for a model."""

    def context(self) -> Context:
        """A context in which `running_call()` gives this call."""
        context = copy_context()
        context.run(_current.set, self)
        return context

    def attach(self, file: Attachment) -> str:
        """Gives the text that stands for the file in the result. A text file is that text."""
        if not file.data:
            return file.text
        if self.attachments is not None:
            self.attachments.append(file)
        return file.label

    def hide(self, text: str, name: str = "") -> str:
        """Put markers in the place of secrets. Do so before a cut, which could split one."""
        secrets = known_secrets().find(text, name)
        self.markers_made.update(secret.marker for secret in secrets)
        return with_markers(text, secrets)

    def hide_in_value(self, value: Json, name: str = "") -> Json:
        """`name` is the value's key, by which even an ordinary word is known as a credential."""
        if isinstance(value, str):
            return self.hide(value, name)
        if isinstance(value, list):
            return [self.hide_in_value(item, name) for item in value]
        if isinstance(value, dict):
            return {self.hide(key): self.hide_in_value(item, key) for key, item in value.items()}
        return value


def running_call() -> RunningCall:
    """The call that this code is part of. Outside any, it is one that nobody waits for."""
    return _current.get(RunningCall())


def idempotency_key() -> str:
    """Inside a tool or a step: a UUID that is the same for every attempt at this call."""
    key = running_call().key
    if key is None:
        raise InputError("idempotency_key() works only inside a tool or a step.")
    return key
