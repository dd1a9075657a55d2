"""When two tool calls are the same, and where a call's result may have gone."""

import json
from collections import defaultdict
from typing import NamedTuple

from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import ToolCall
from agent_cockpit.core.view.streams import Stream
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


class _Filed(NamedTuple):
    identity: _Identity
    stream: Stream


class CallCopies:
    """CallCopies finds the result of a call that was made in one stream and answered in another.

    A child that hands over the turn does that: its owner's state gets the call and the result.
    """

    def __init__(self) -> None:
        self._filed: dict[Call, _Filed] = {}
        self._answered: defaultdict[_Identity, dict[Call, Stream]] = defaultdict(dict)
        self._open: defaultdict[_Identity, dict[Call, None]] = defaultdict(dict)
        self._open_by_id: defaultdict[str, dict[Call, None]] = defaultdict(dict)
        self._stray_results: defaultdict[str, dict[Entry, None]] = defaultdict(dict)
        """By call id, the results whose own stream has no such call."""

    def take_in(self, entry: Entry, stream: Stream | None) -> list[Entry]:
        """Returns the replies with an open call that this message may answer."""
        concerned: list[Call] = []
        for call in entry.calls:
            concerned.extend(self._forget(call))
            if stream:
                concerned.extend(self._file(call, stream))
        if entry.tool_call_id:
            strays = self._stray_results[entry.tool_call_id]
            is_stray = stream is not None and entry.answers is None
            if is_stray or entry in strays:
                concerned.extend(self._open_by_id[entry.tool_call_id])
            strays.pop(entry, None)
            if is_stray:
                strays[entry] = None
        return [call.entry for call in concerned]

    def is_answered(self, call: Call) -> bool:
        if call.result or self._stray_results.get(call.request.id):
            return True
        filed = self._filed[call]
        answered_in = self._answered[filed.identity].values()
        return any(stream is not filed.stream for stream in answered_in)

    def _file(self, call: Call, stream: Stream) -> list[Call]:
        identity = _Identity(call.request.id, signature_of(call))
        self._filed[call] = _Filed(identity, stream)
        if call.result:
            self._answered[identity][call] = stream
            return list(self._open[identity])
        self._open[identity][call] = None
        self._open_by_id[identity.id][call] = None
        return []

    def _forget(self, call: Call) -> list[Call]:
        filed = self._filed.pop(call, None)
        if filed is None:
            return []
        if self._answered[filed.identity].pop(call, None):
            return list(self._open[filed.identity])
        del self._open[filed.identity][call]
        del self._open_by_id[filed.identity.id][call]
        return []
