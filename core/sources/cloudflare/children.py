"""The children of a thread, from the `agent-tool-event` frames of their parents' sockets."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch, Segment, check_depth, key_of
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.cloudflare.speaker import Speaker, chunk_in
from agent_cockpit.core.sources.decoding.decoder import Events, Packet
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    integer,
    mapping,
    nested,
    string,
)

_ENDINGS: dict[str, ev.Ending] = {
    "finished": "complete",
    "error": "failed",
    "aborted": "cancelled",
    "interrupted": "lost",
}
_UNNUMBERED = ("data-agent-progress", "data-agent-milestone")
"""These chunks share the number of the next one."""
_GAP = "The server did not send some of what this child said."


@dataclass(slots=True, eq=False)
class ChildRun:
    """This is one run of a child agent, which has a socket of its own."""

    run_id: str
    class_name: str
    """As it is written in a URL. Empty if the child's start was missed."""
    call_id: str
    owner: "ChildRun | None"
    speaker: Speaker
    key: str
    """Tells it from every other child of the thread."""
    has_ended: bool = False
    """Whether its end has arrived, even if that is still held."""
    held: list[Packet] = field(default_factory=list)
    sequence: int = 0
    unstored_ids: set[str] = field(default_factory=set)
    end: ev.ChildEnded | None = None
    is_shown: bool = False

    def lineage(self) -> "list[ChildRun]":
        """From the topmost child down to this one."""
        chain = [self]
        while chain[-1].owner:
            chain.append(chain[-1].owner)
        return chain[::-1]


class ChildRuns:
    """This follows every child. A replayed one is held back until its call has been shown.

    A new socket gets all of a thread's children first, with no word of the turns they belong to.
    """

    def __init__(self) -> None:
        self.root = Speaker(ROOT, "", self.release_for)
        self.all: list[ChildRun] = []
        self._by_id: dict[tuple[ChildRun | None, str], ChildRun] = {}
        self._by_call: defaultdict[tuple[Branch, str], list[ChildRun]] = defaultdict(list)
        self._working: dict[ChildRun, None] = {}

    def named(self, run_id: str, class_name: str) -> ChildRun | None:
        for child in reversed(self.all):
            if child.run_id == run_id and child.class_name in (class_name, ""):
                return child
        return None

    def of_call(self, call_id: str) -> list[ChildRun]:
        """Those that this call of the parent started."""
        return self._by_call.get((ROOT, call_id), [])

    def take(self, owner: ChildRun | None, packet: Packet) -> Events:
        frame = mapping(packet.data)
        event = mapping(frame.get("event"))
        child = self._by_id.get((owner, string(event.get("runId")))) or self._add(owner, frame)
        if string(event.get("kind")) in _ENDINGS:
            child.has_ended = True
        if child.is_shown:
            yield from self._decode(child, packet)
            return
        child.held.append(packet)
        caller = owner.speaker if owner else self.root
        if not frame.get("replay") or child.call_id in caller.step_of_call:
            for each in child.lineage():
                yield from self._release(each)

    def release_for(self, caller: Branch, call_id: str) -> Events:
        for child in self._by_call.get((caller, call_id), ()):
            yield from self._release(child)

    def release_all(self) -> Events:
        for child in self.all:
            yield from self._release(child)

    def run_ended(self) -> None:
        """The view ends whatever was working with its run."""
        self._working.clear()

    def give_up(self) -> Events:
        """End those that have been heard from since the last run ended, and never finished."""
        for child in list(self._working):
            yield from self._end(child, ev.ChildEnded(branch=child.speaker.branch, ending="lost"))

    def _add(self, owner: ChildRun | None, frame: JsonObject) -> ChildRun:
        event = mapping(frame.get("event"))
        run_id = string(event.get("runId"))
        if not run_id:
            raise ValueError("it names no runId")
        agent_type = string(event.get("agentType"))
        name = string(nested(event, "display", "name")) or agent_type or run_id
        above = owner.speaker.branch if owner else ROOT
        check_depth(len(above) + 1)
        branch = (*above, Segment("tool", name, run_id))
        child = ChildRun(
            run_id=run_id,
            class_name=_kebab_case(agent_type),
            call_id=string(frame.get("parentToolCallId")),
            owner=owner,
            speaker=Speaker(branch, name, self.release_for),
            key=key_of(branch),
        )
        child.speaker.write_in(child.key)
        self.all.append(child)
        self._by_id[owner, run_id] = child
        self._by_call[above, child.call_id].append(child)
        return child

    def _release(self, child: ChildRun) -> Events:
        if child.is_shown:
            return
        child.is_shown = True
        self._working[child] = None
        yield ev.ChildStarted(
            name=child.speaker.name,
            call_id=child.call_id or None,
            mark=f"{child.key} started",
            **_origin(child, child.held[0]),
        )
        for packet in child.held:
            yield from self._decode(child, packet)
        child.held.clear()

    def _decode(self, child: ChildRun, packet: Packet) -> Events:
        frame = mapping(packet.data)
        event = mapping(frame.get("event"))
        kind = string(event.get("kind"))
        origin = _origin(child, packet)
        if kind == "chunk":
            yield from self._chunk(child, frame, origin)
        elif kind == "started" and event.get("inputPreview"):
            caller = child.owner.speaker if child.owner else self.root
            text = as_text(event["inputPreview"])
            brief = Message(f"{child.key}:brief", "user", caller.name or "parent", text)
            yield ev.MessageDone(message=brief, **origin)
        elif kind in _ENDINGS and not (child.end and child.end.ending == _ENDINGS[kind]):
            if kind == "finished":
                yield from child.speaker.end_step(origin)
                yield from child.speaker.unanswerable_questions()
            result = string(event.get("summary") or event.get("error") or event.get("reason"))
            yield from self._end(
                child, ev.ChildEnded(ending=_ENDINGS[kind], result=result, **origin)
            )

    def _chunk(self, child: ChildRun, frame: JsonObject, origin: ev.Origin) -> Events:
        try:
            chunk = chunk_in(nested(frame, "event", "body"))
        except ValueError:  # It may have been held, and must not break the frame that freed it.
            yield ev.Warned(warning=f"Skipped a broken chunk of {child.speaker.name}.")
            return
        if chunk.get("type") in _UNNUMBERED:
            note = string(nested(chunk, "data", "message"))
            if note and not frame.get("replay") and not child.has_ended:
                yield ev.Progress(note=note, **origin)
            return
        unstored_id = string(nested(frame, "event", "unstoredId") or frame.get("unstoredId"))
        sequence = integer(frame.get("sequence"))
        if unstored_id:
            if unstored_id in child.unstored_ids:
                return
            child.unstored_ids.add(unstored_id)
        elif sequence is not None:
            if sequence <= child.sequence:
                return
            if sequence > child.sequence + 1:
                yield ev.Warned(warning=_GAP, mark=f"{child.key} gap", **origin)
            child.sequence = sequence
        self._working[child] = None
        yield from child.speaker.take(chunk, origin)

    def _end(self, child: ChildRun, end: ev.ChildEnded) -> Events:
        end.mark = f"{child.key} {end.ending}"
        child.end = end
        self._working.pop(child, None)
        yield end
        # Its socket may be read after its ancestors have ended, and its events wake them.
        for above in reversed(child.lineage()[:-1]):
            if above.end is None or any(each.owner is above for each in self._working):
                break
            yield ev.ChildEnded(
                branch=above.speaker.branch,
                ending=above.end.ending,
                result=above.end.result,
                mark=f"{end.mark}, below {above.key}",
            )


def _origin(child: ChildRun, packet: Packet) -> ev.Origin:
    is_replayed = mapping(packet.data).get("replay")
    return {
        "branch": child.speaker.branch,
        "author": child.speaker.name,
        "time": None if is_replayed else packet.time,
        "frame": packet.line,
        "raw": packet.text,
    }


def _kebab_case(class_name: str) -> str:
    """As the SDK's router writes it."""
    if class_name.isupper():
        return class_name.lower().replace("_", "-")
    dashed = re.sub("([A-Z])", r"-\1", class_name).lower()
    return dashed.removeprefix("-").replace("_", "-").removesuffix("-")
