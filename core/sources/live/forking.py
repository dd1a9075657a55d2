"""What a client is told of a fork that the user wants, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.events import Event
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message


@dataclass(frozen=True, slots=True, kw_only=True)
class ForkPoint:
    """A ForkPoint is the message at which a fork leaves its origin, as Cockpit has it."""

    message: Message
    new_text: str | None
    """None if the call behind the message is to be made again."""
    other_ids: tuple[str, ...] = ()
    twins_before: int = 0
    """How many earlier messages have the same role and text."""
    is_in_child: bool = False

    def find_in(self, held: Sequence[Message]) -> int | None:
        """Its place among a server's messages. A server may keep one under an id of its own."""
        ids = {self.message.id, *self.other_ids}
        for place, message in enumerate(held):
            if message.id in ids and message.role == self.message.role:
                return place
        twins = [place for place, message in enumerate(held) if is_twin(message, self.message)]
        return twins[self.twins_before] if self.twins_before < len(twins) else None

    def refusal(self, why: str) -> InputError:
        return InputError(f"Cannot fork at the message {self.message.id!r}. {why}")


@dataclass(frozen=True, slots=True, kw_only=True)
class ForkStart:
    """A ForkStart is a new thread on a server that holds what it keeps of its origin."""

    history: list[Event]
    request: Json = None
    """What starts its first run. None if the server can only wait for the next message."""
    edited_id: str | None = None
    """The id that the edited message has in the fork."""


def is_twin(one: Message, other: Message) -> bool:
    if one.role == other.role == "tool":
        return one.tool_call_id == other.tool_call_id
    has_same_calls = [call.id for call in one.tool_calls] == [call.id for call in other.tool_calls]
    return one.role == other.role and one.text == other.text and has_same_calls
