"""Works out the edited history of a fork. AG-UI's client keeps the thread, so nothing is copied."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from agent_cockpit.core import events as ev
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.ag_ui.first_release import UnnotedThread
from agent_cockpit.core.sources.ag_ui.memory import Memory, key_of
from agent_cockpit.core.sources.ag_ui.messages import read_message
from agent_cockpit.core.sources.decoding.loose_json import JsonObject
from agent_cockpit.core.sources.live.forking import ForkPoint


@dataclass(frozen=True, slots=True)
class EditedHistory:
    earlier_turns: list[ev.Event]
    fields: JsonObject
    """Of a run's input: the messages of the turn that is forked, and the state."""
    edited_id: str | None


@dataclass(frozen=True, slots=True)
class _Held:
    messages: list[JsonObject]
    state: Json


def edited_history(events: Sequence[ev.Event], point: ForkPoint) -> EditedHistory:
    """Raises InputError where the server would not see the change."""
    if point.is_in_child:
        raise point.refusal(
            "It is a child's, and an AG-UI server takes back only the main conversation. "
            "Edit the result that the child handed back."
        )
    if point.new_text is None and point.message.role == "tool":
        raise point.refusal(
            "AG-UI cannot run a tool again on its own. Redo the reply that called it, or edit it."
        )
    starts = [
        place
        for place, event in enumerate(events)
        if isinstance(event, ev.RunStarted) and not event.resumed
    ]
    for start, end in zip(starts, [*starts[1:], len(events)], strict=True):
        history = _held_after(events[:end]).messages
        if (place := _place_in(history, point)) is not None:
            return _fork_in_turn(events[:end], start, history, place, point)
    raise point.refusal("It is not in the history that the server is sent. Choose another.")


def _fork_in_turn(
    events: Sequence[ev.Event], start: int, history: list[JsonObject], place: int, point: ForkPoint
) -> EditedHistory:
    before = _held_after(events[:start])
    known = {key_of(message) for message in before.messages}
    messages = [message for message in history[:place] if key_of(message) not in known]
    edited_id = None
    if point.new_text is not None:
        edited = {key: value for key, value in history[place].items() if key in _KEPT_BY_AN_EDIT}
        edited_id = edited["id"]
        messages.append(edited | {"content": point.new_text})
    if point.message.role == "tool":
        # Each of the calls that were made together needs its result.
        messages += takewhile(lambda message: message["role"] == "tool", history[place + 1 :])
    fields: JsonObject = {"messages": messages}
    state = _held_after(events[: _moment_of(point, events, start)]).state
    if state != before.state:
        fields["state"] = state
    return EditedHistory(list(events[:start]), fields, edited_id)


_KEPT_BY_AN_EDIT = ("id", "role", "name", "toolCallId")


def _place_in(history: list[JsonObject], point: ForkPoint) -> int | None:
    readable = {place: read_message(raw) for place, raw in enumerate(history)}
    held = {place: message for place, message in readable.items() if message}
    found = point.find_in(list(held.values()))
    return None if found is None else list(held)[found]


def _held_after(events: Sequence[ev.Event]) -> _Held:
    notes = [event.note for event in events if isinstance(event, ev.Remembered)]
    if not notes:
        unnoted = UnnotedThread()
        for event in events:
            unnoted.apply(event)
        return _Held(unnoted.history(), unnoted.state)
    memory = Memory(keeps_notes=False)
    for note in notes:
        memory.recall(note)
    return _Held(memory.history(), memory.state)


def _moment_of(point: ForkPoint, events: Sequence[ev.Event], start: int) -> int:
    """How many events led up to the message. All that the user sent has the time of the start."""
    sent = start + 1
    for place in range(start, len(events)):
        event = events[place]
        if event.time == events[start].time:
            sent = place + 1
        elif point.message.role != "user" and _message_id_of(event) == point.message.id:
            return place
    return sent


def _message_id_of(event: ev.Event) -> str | None:
    if isinstance(event, ev.MessageDone):
        return event.message.id
    if isinstance(event, ev.Delta | ev.DeltasEnded):
        return event.message_id
    return None
