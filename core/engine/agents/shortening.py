"""Plans how a conversation is to be shortened so that it fits its model's context window."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from agent_cockpit.core.engine.history import cut_to
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.messages import Message
from agent_cockpit.core.models.base import ModelRequest

_CHARACTERS_A_TOKEN = 4
_CHARACTERS_AN_IMAGE = 6_000
_CHARACTERS_AROUND_A_MESSAGE = 30
_NEARLY_FULL = 0.85
"""The share of the window past which there may be no room for the reply."""
_LEFT_OF_AN_OLD_RESULT = 300
_LEAST_ROOM = 600


@dataclass(frozen=True, slots=True)
class Shortening:
    """A Shortening is what is to be done about one request that is too long. A step records it."""

    room: int
    """The characters that the messages should come to."""
    cuts: dict[str, int] = field(default_factory=dict)
    """By message id, the characters that are kept."""
    summarized: list[str] = field(default_factory=list)
    """The ids of the messages that a summary replaces."""


def plan_ahead(request: ModelRequest, window: int | None) -> Shortening | None:
    """For a request that has not been sent. None if it looks as if it fits, or nothing helps."""
    if window is None:
        return None
    tokens = _tokens_in(request)
    if tokens <= window * _NEARLY_FULL:
        return None
    free = _size_of_request(request) * window / tokens - _size_of_preamble(request)
    if free < _LEAST_ROOM:
        return None
    return _plan(request.messages, int(free / 2))


def plan_after_overflow(request: ModelRequest, window: int | None) -> Shortening | None:
    """For a request that the model has refused. None if nothing is left to shorten."""
    capacity = float(_size_of_request(request))
    if window:
        capacity *= min(window / _tokens_in(request), 1)
    free = capacity - _size_of_preamble(request)
    return _plan(request.messages, max(int(free / 2), _LEAST_ROOM))


def _plan(messages: Sequence[Message], room: int) -> Shortening | None:
    """Trim old tool results; then summarize; then cut what is recent. Each only if still needed."""
    cuts: dict[str, int] = {}
    sizes = {message.id: _size_of(message) for message in messages}

    def cut(message: Message, length: int) -> int:
        """Gives the characters saved."""
        saved = sizes[message.id] - _size_of(cut_to(message, length))
        if saved < _LEFT_OF_AN_OLD_RESULT:
            return 0
        cuts[message.id] = length
        sizes[message.id] -= saved
        return saved

    excess = sum(sizes.values()) - room
    for message in messages[: _start_of_latest_exchange(messages)]:
        if excess > 0 and message.role == "tool":
            excess -= cut(message, _LEFT_OF_AN_OLD_RESULT)

    request = _latest_from_user(messages)
    old: list[Message] = []
    if excess > 0:
        old = [each for each in _old_part(messages, sizes, room) if each is not request]
    if sum(sizes[each.id] for each in old) <= longest_summary(room):
        old = []  # A summary might be no shorter.
    for message in old:
        del sizes[message.id]
        cuts.pop(message.id, None)

    left = room - longest_summary(room) if old else room
    longest = max(_fair_share(list(sizes.values()), left), _LEFT_OF_AN_OLD_RESULT)
    for message in messages:
        may_be_cut = message is not request and message.role != "assistant"
        if may_be_cut and sizes.get(message.id, 0) > longest:
            cut(message, longest)

    if not cuts and not old:
        return None
    return Shortening(room, cuts, [message.id for message in old])


def longest_summary(room: int) -> int:
    return room // 3


def _start_of_latest_exchange(messages: Sequence[Message]) -> int:
    """The place of the last message, or of the reply whose results come last."""
    start = len(messages) - 1
    while start > 0 and messages[start].role == "tool":
        start -= 1
    return max(start, 0)


def _latest_from_user(messages: Sequence[Message]) -> Message | None:
    """What the user has asked for is never shortened, or the answer would be to something else."""
    for message in reversed(messages):
        if message.role == "user" and message.author == "user":
            return message
    return None


def _old_part(messages: Sequence[Message], sizes: dict[str, int], room: int) -> Sequence[Message]:
    """All but the latest messages. A call and its results stay together."""
    start = _start_of_latest_exchange(messages)
    if messages[start].role == "assistant" and sizes[messages[start].id] > room:
        return messages  # A reply cannot be cut, since its calls and signatures must stay whole.
    size = sum(sizes[message.id] for message in messages[start:])
    for place in reversed(range(start)):
        size += sizes[messages[place].id]
        if size > room // 2:
            break
        if messages[place].role != "tool":
            start = place
    return messages[:start]


def _fair_share(sizes: list[int], room: int) -> int:
    """The length to which the longest must be cut for all to fit."""
    for place, size in enumerate(sorted(sizes)):
        share = room // (len(sizes) - place)
        if size > share:
            return share
        room -= size
    return max(sizes, default=0)


def _tokens_in(request: ModelRequest) -> int:
    """An estimate. The model's count for its last reply corrects it upwards."""
    estimate = _size_of_request(request) // _CHARACTERS_A_TOKEN + 1
    since = 0
    for message in reversed(request.messages):
        since += _size_of(message)
        if message.role == "assistant" and message.usage:
            return max(estimate, message.usage.input_tokens + since // _CHARACTERS_A_TOKEN)
    return estimate


def _size_of_request(request: ModelRequest) -> int:
    return _size_of_preamble(request) + sum(map(_size_of, request.messages))


def _size_of_preamble(request: ModelRequest) -> int:
    size = len(request.instruction)
    for tool in request.tools:
        size += len(tool.name) + len(tool.description) + len(as_text(tool.parameters))
    return size


def _size_of(message: Message) -> int:
    size = _CHARACTERS_AROUND_A_MESSAGE + len(message.text)
    for call in message.tool_calls:
        size += len(call.name) + len(call.malformed or as_text(call.args))
    for file in message.attachments:
        size += _CHARACTERS_AN_IMAGE if file.data else len(file.text)
    return size
