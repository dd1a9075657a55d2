"""When two tool calls are the same, and where a call's result may have gone."""

import json
from collections import defaultdict
from typing import NamedTuple

from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import ToolCall
from agent_cockpit.core.view.transcript import Call, Entry


class Signature(NamedTuple):
    """What a call asks for, whatever its id and the order of its arguments."""

    name: str
    arguments: str


def signature(name: str, args: Json) -> Signature:
    return Signature(name, json.dumps(args, sort_keys=True, default=str))


def signature_of(call: Call) -> Signature:
    return signature(call.request.name, call.request.malformed or call.request.args)


def written_out(request: ToolCall) -> str:
    return f"{request.name}({request.malformed or as_text(request.args)})"


class _Identity(NamedTuple):
    id: str
    signature: Signature


class CallCopies:
    """CallCopies finds the result of a call that was made in one stream and answered in another.

    A child that hands over the turn does that: its owner's state gets the call and the result.
    """

    def __init__(self) -> None:
        self._filed: dict[Call, _Identity] = {}
        self._answered: defaultdict[_Identity, set[Call]] = defaultdict(set)
        self._open: defaultdict[_Identity, dict[Call, None]] = defaultdict(dict)
        self._open_by_id: defaultdict[str, dict[Call, None]] = defaultdict(dict)
        self._stray_results: defaultdict[str, dict[Entry, None]] = defaultdict(dict)
        """By call id, the results whose own stream has no such call."""

    def take_in(self, entry: Entry, *, is_in_view: bool) -> list[Entry]:
        """Returns the replies with an open call that this message may answer."""
        concerned: list[Call] = []
        for call in entry.calls:
            concerned.extend(self._forget(call))
            if is_in_view:
                concerned.extend(self._file(call))
        if entry.tool_call_id:
            strays = self._stray_results[entry.tool_call_id]
            is_stray = is_in_view and entry.answers is None
            if is_stray or entry in strays:
                concerned.extend(self._open_by_id[entry.tool_call_id])
            strays.pop(entry, None)
            if is_stray:
                strays[entry] = None
        return [call.entry for call in concerned]

    def is_answered(self, call: Call) -> bool:
        if call.result or self._stray_results.get(call.request.id):
            return True
        return bool(self._answered[self._filed[call]])

    def _file(self, call: Call) -> list[Call]:
        identity = _Identity(call.request.id, signature_of(call))
        self._filed[call] = identity
        if call.result:
            self._answered[identity].add(call)
            return list(self._open[identity])
        self._open[identity][call] = None
        self._open_by_id[identity.id][call] = None
        return []

    def _forget(self, call: Call) -> list[Call]:
        identity = self._filed.pop(call, None)
        if identity is None:
            return []
        if call in self._answered[identity]:
            self._answered[identity].remove(call)
            return list(self._open[identity])
        del self._open[identity][call]
        del self._open_by_id[identity.id][call]
        return []
