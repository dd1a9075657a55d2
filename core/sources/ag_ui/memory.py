"""The history and the state that an AG-UI client holds, in the protocol's own form.

They go back to the server with every run. Each change is a note, which the journal keeps, so that
a later process holds exactly the same. A note has one or more of these keys:

    begun       The first fields of a message that has started to stream. It holds its place.
    messages    Whole messages. Each replaces the one with its id, or else goes at the end.
    before      By the key of a new message, the key of the one that it goes in before.
    dropped     The keys of messages that have left the history.
    state       The whole state.
    patch       A change to the state.
    unanswered  The ids of the calls that the server has left to its client.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.formats.patches import patched, path_of
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping, mappings, string
from agent_cockpit.core.store.sealing import require_restored


class Memory:
    """A Memory is what a thread's next run must be given. Nothing in it is changed in place."""

    def __init__(self, *, keeps_notes: bool) -> None:
        self.state: Json = {}
        self.unanswered: list[str] = []
        self.notes: list[JsonObject] = []
        """Those that the journal has yet to get."""
        self._keeps_notes = keeps_notes
        self._messages: dict[str, JsonObject] = {}
        """By key, in order."""
        self._unfinished: set[str] = set()
        """The keys of those that have begun, and of which no part has ended."""
        self._unconfirmed: set[str] = set()
        """The keys of those that have streamed since the last snapshot."""
        self._failed_patches: list[Json] = []
        """From the journal. A patch fails there if a key in it stands for a lost secret."""

    def history(self) -> list[JsonObject]:
        """Raises InputError rather than give a marker in place of what the server once had."""
        whole = [each for key, each in self._messages.items() if key not in self._unfinished]
        require_restored([whole, self.state, self._failed_patches])
        return whole

    def recall(self, note: JsonObject) -> None:
        try:
            self._apply(note)
        except ValueError:
            self._failed_patches.append(note)

    # Messages

    def add(self, messages: list[JsonObject]) -> None:
        """Those that the client sends."""
        self._change({"messages": messages})

    def begin(self, fields: JsonObject) -> None:
        if key_of(fields) not in self._messages:
            self._change({"begun": fields})

    def extend(self, fields: JsonObject, text: str) -> str:
        """A stretch of text has ended. Gives all the text of its message."""
        held = self._messages.get(key_of(fields), {})
        content = string(held.get("content")) + text
        message = _merged(held, fields) | {"content": content}
        if not isinstance(held.get("content", ""), str):
            message["content"] = [*mappings(held["content"]), {"type": "text", "text": text}]
        self.put_streamed(message)
        return content

    def put_call(self, holder: JsonObject, call: JsonObject) -> None:
        held = self._messages.get(key_of(holder), holder)
        calls = {string(each.get("id")): each for each in mappings(held.get("toolCalls"))}
        calls[call["id"]] = _merged(calls.get(call["id"], {}), call)
        self.put_streamed(held | {"toolCalls": list(calls.values())})

    def put_streamed(self, message: JsonObject) -> None:
        self._unconfirmed.add(key_of(message))
        self._change({"messages": [message]})

    def seal_message(self, id: str, value: str) -> bool:
        """Give a message its encrypted value. False if there is no such message."""
        held = self._messages.get(_key(id, "reasoning")) or self._messages.get(id)
        if held is None:
            return False
        sealed = held | {"encryptedValue": value}
        if key_of(held) in self._unfinished:
            self._change({"begun": sealed})
        else:
            self._change({"messages": [sealed]})
        return True

    def seal_call(self, id: str, value: str) -> bool:
        """The same for the latest call with this id."""
        for message in reversed(self._messages.values()):
            if any(call.get("id") == id for call in mappings(message.get("toolCalls"))):
                self.put_call(message, {"id": id, "encryptedValue": value})
                return True
        return False

    def take_snapshot(self, listed: list[JsonObject], under_way: Collection[str]) -> None:
        """What it leaves out is dropped, apart from reasoning if it holds none."""
        given = {key_of(each): each for each in listed if each["role"] != "activity"}
        spares_reasoning = all(each["role"] != "reasoning" for each in listed)
        dropped = []
        for key, held in self._messages.items():
            is_spared = spares_reasoning and held["role"] == "reasoning"
            if key not in given and held["id"] not in under_way and not is_spared:
                dropped.append(key)
        changed = []
        for key, message in given.items():
            is_news = key in self._unfinished or self._messages.get(key) != message
            if is_news and message["id"] not in under_way:
                changed.append(message)
        self._unconfirmed.clear()
        if changed or dropped:
            self._change({"dropped": dropped, "messages": changed, "before": self._places(given)})

    def drop(self, ids: Iterable[str]) -> None:
        if held := [id for id in ids if id in self._messages]:
            self._change({"dropped": held})

    def drop_unconfirmed(self) -> None:
        self.drop(sorted(self._unconfirmed))
        self._unconfirmed.clear()

    def leave_unanswered(self, call_ids: list[str]) -> None:
        if call_ids != self.unanswered:
            self._change({"unanswered": call_ids})

    def _places(self, keys: Iterable[str]) -> dict[str, str]:
        """A result or a summary is of use only where the snapshot has it, so it goes in there."""
        places: dict[str, str] = {}
        unplaced = []
        for key in keys:
            if key not in self._messages:
                unplaced.append(key)
            elif unplaced:
                places |= dict.fromkeys(unplaced, key)
                unplaced = []
        return places

    # State

    def set_state(self, state: Json) -> None:
        if isinstance(state, dict) and isinstance(self.state, dict):
            self.patch_state(changes_between(self.state, state))
        else:
            self._change({"state": state})

    def patch_state(self, patch: list[JsonObject]) -> None:
        """Raises ValueError, and changes nothing, if the patch does not apply."""
        if patch:
            self._change({"patch": patch})

    # Notes

    def _change(self, note: JsonObject) -> None:
        self._apply(note)
        if self._keeps_notes:
            self.notes.append(note)

    def _apply(self, note: JsonObject) -> None:
        if "patch" in note:
            self.state = patched(self.state, note["patch"])
        self.state = note.get("state", self.state)
        self.unanswered = note.get("unanswered", self.unanswered)
        for key in note.get("dropped", ()):
            self._messages.pop(key, None)
            self._unfinished.discard(key)
        if begun := note.get("begun"):
            self._messages[key_of(begun)] = begun
            self._unfinished.add(key_of(begun))
        for message in note.get("messages", ()):
            self._messages[key_of(message)] = message
            self._unfinished.discard(key_of(message))
        if places := note.get("before"):
            self._move(places)

    def _move(self, places: dict[str, str]) -> None:
        going_before = defaultdict(list)
        for key, follower in places.items():
            if key in self._messages:
                going_before[follower].append(key)
        order = []
        for key in self._messages:
            if key not in places:
                order += [*going_before[key], key]
        self._messages = {key: self._messages[key] for key in order}


def key_of(message: JsonObject) -> str:
    return _key(message["id"], message["role"])


def _key(id: str, role: str) -> str:
    """Some servers give a reply and its reasoning the same id."""
    return f"reasoning:{id}" if role == "reasoning" else id


def changes_between(old: JsonObject, new: JsonObject) -> list[JsonObject]:
    """The patch that turns one state into the other, key by key."""
    patch: list[JsonObject] = []
    for key in old:
        if key not in new:
            patch.append({"op": "remove", "path": path_of(key)})
    for key, value in new.items():
        # As text, since Python holds true equal to 1.
        if key not in old or json.dumps(old[key]) != json.dumps(value):
            patch.append({"op": "add", "path": path_of(key), "value": value})
    return patch


def _merged(held: JsonObject, fields: JsonObject) -> JsonObject:
    """Metadata is merged key by key, and the last write wins."""
    merged = held | fields
    if "metadata" in held and "metadata" in fields:
        merged["metadata"] = mapping(held["metadata"]) | mapping(fields["metadata"])
    return merged
