"""What each agent may know: a fold over the thread's events, by branch."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile

from agent_cockpit.core import events as ev
from agent_cockpit.core.address import home_of
from agent_cockpit.core.branch import Branch, is_within
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Handback, Message

Horizon = Mapping[int, int]
"""How far history had come when a branch forked from each ancestor, by that one's length."""

_APART = ("tool", "retained")
_NO_RESULT = "This call was cut off before it gave a result."


def is_under(step: str, path: str) -> bool:
    """Whether a step belongs to the agent at `path`, or to one below it."""
    return step.startswith(path) and step[len(path) : len(path) + 1] in ("", "/", "#")


@dataclass(slots=True, eq=False)
class _Said:
    order: int
    step: str
    contents: tuple[Message | Handback, ...]
    fan_out: Branch | None
    """For published findings, the group whose own arms must not see them."""


@dataclass(frozen=True, slots=True)
class Recall:
    messages: tuple[Message, ...]
    replies_so_far: int
    latest: str
    """The text of the last thing said, whoever said it."""


class History:
    def __init__(self, events: Iterable[ev.Event] = ()) -> None:
        self.states: defaultdict[Branch, dict[str, Json]] = defaultdict(dict)
        """Of the parent, and of each retained agent."""
        self._stored: defaultdict[tuple[Branch, str | None], list[ev.Stored]] = defaultdict(list)
        self._said: defaultdict[Branch, list[_Said]] = defaultdict(list)
        self._by_mark: dict[str | None, _Said] = {}
        self._replies: defaultdict[tuple[Branch, str | None], set[str]] = defaultdict(set)
        self._order = 0
        for event in events:
            self.apply(event)

    def apply(self, event: ev.Event) -> None:
        if isinstance(event, ev.MessageDone):
            self._add(event, (event.message,))
            if event.message.role == "assistant":
                self._replies[event.branch, event.message.author].add(event.step or "")
        elif isinstance(event, ev.Joined):
            self._add(event, event.findings, event.group)
        elif isinstance(event, ev.MessageMoved):
            source = self._said[event.source]
            for said in [
                s for s in source if not s.fan_out and s.contents[0].id == event.message_id
            ]:
                source.remove(said)
                self._add(event, said.contents)
        elif isinstance(event, ev.ChildDiscarded):
            self._forget(event.branch, (event.step or "").partition("#")[0])
        elif isinstance(event, ev.StateUpdated) and event.branch == home_of(event.branch):
            self.states[event.branch] |= event.values
        elif isinstance(event, ev.Stored):
            self._stored[event.branch, event.author].append(event)

    def storage(self, agent: str, branch: Branch) -> dict[str, Json]:
        latest = {write.key: write.held for write in self._stored.get((branch, agent), ())}
        return {key: held[0] for key, held in latest.items() if held}

    def erase(self, top: Branch) -> None:
        for by_branch in (self._said, self.states):
            for branch in [branch for branch in by_branch if is_within(branch, top)]:
                del by_branch[branch]
        for by_agent in (self._replies, self._stored):
            for key in [key for key in by_agent if is_within(key[0], top)]:
                del by_agent[key]

    def horizon_below(self, branch: Branch, horizon: Horizon) -> Horizon:
        """The horizon of a child that forks from this branch now."""
        return {**horizon, len(branch): self._order}

    def recall(self, agent: str, branch: Branch, horizon: Horizon) -> Recall:
        visible = sorted(self._visible(branch, horizon), key=lambda said: said.order)
        contents = [content for said in visible for content in said.contents]
        spoken = (c.text for c in reversed(contents) if isinstance(c, Handback) or c.role != "tool")
        return Recall(
            tuple(_as_heard_by(agent, contents)),
            len(self._replies.get((branch, agent), ())),
            next(filter(None, spoken), ""),
        )

    def _add(
        self, event: ev.Event, contents: tuple[Message | Handback, ...], group: Branch | None = None
    ) -> None:
        # Once a resumed run has mended a failure, what was said of it is corrected in place.
        if event.mark and (earlier := self._by_mark.get(event.mark)):
            earlier.contents = contents
            return
        self._order += 1
        said = self._by_mark[event.mark] = _Said(self._order, event.step or "", contents, group)
        self._said[event.branch].append(said)

    def _forget(self, top: Branch, path: str) -> None:
        for branch, spoken in self._said.items():
            if is_within(branch, top):
                spoken[:] = [said for said in spoken if not is_under(said.step, path)]
        for writes in self._stored.values():
            writes[:] = [write for write in writes if not is_under(write.step or "", path)]
        for (branch, _), steps in self._replies.items():
            if is_within(branch, top):
                steps -= {step for step in steps if is_under(step, path)}

    def _visible(self, branch: Branch, horizon: Horizon) -> Iterator[_Said]:
        # A delegate starts from its brief, and a retained agent from its own history alone.
        top = max((n for n, segment in enumerate(branch, 1) if segment.kind in _APART), default=0)
        for length in range(top, len(branch) + 1):
            fork = horizon.get(length, self._order) if length < len(branch) else self._order
            for said in self._said.get(branch[:length], ()):
                if said.order <= fork and not (said.fan_out and is_within(branch, said.fan_out)):
                    yield said


def _as_heard_by(agent: str, contents: list[Message | Handback]) -> Iterator[Message]:
    """Own turns as they were; other agents' as attributed text, without their tool traffic."""
    for index, content in enumerate(contents):
        if isinstance(content, Handback):
            yield Message(content.id, "user", content.author, content.attributed())
        elif content.role == "user":
            yield content
        elif content.role == "assistant" and content.author == agent:
            if content.text or content.tool_calls:
                yield content
            yield from _results(content, contents[index + 1 : index + 1 + len(content.tool_calls)])
        elif content.role == "assistant" and content.text:
            said = Handback(content.id, content.author or "agent", content.text)
            yield Message(content.id, "user", content.author, said.attributed())


def _results(reply: Message, following: list[Message | Handback]) -> Iterator[Message]:
    """A result for every call, in call order: servers refuse a call that has none."""
    arrived = {
        result.tool_call_id: result
        for result in takewhile(lambda c: isinstance(c, Message) and c.role == "tool", following)
        if isinstance(result, Message)
    }
    for call in reply.tool_calls:
        missing = Message(f"{reply.id}-{call.id}", "tool", text=_NO_RESULT, tool_call_id=call.id)
        yield arrived.get(call.id, missing)
