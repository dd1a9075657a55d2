"""What each agent may know: a fold over the thread's events, by branch."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, takewhile

from agent_cockpit.core.branch import Branch, Segment, is_within
from agent_cockpit.core.events import Event, Joined, MessageDone, ModelCalled
from agent_cockpit.core.messages import Finding, Message

Horizon = Mapping[int, int]
"""How much of each ancestor's history there was at the fork, by the length of its branch."""

_NO_RESULT = "This call was cut off before it gave a result."


@dataclass(frozen=True, slots=True)
class _Said:
    order: int
    content: Message | Finding
    fan_out: Branch | None = None
    """For a published finding, the group whose own arms must not see it."""


@dataclass(frozen=True, slots=True)
class Recall:
    messages: tuple[Message, ...]
    replies_so_far: int
    previous_request: tuple[str, ...]
    """The ids in this agent's last request on this branch."""


class History:
    def __init__(self) -> None:
        self._said: defaultdict[Branch, list[_Said]] = defaultdict(list)
        self._replies: Counter[tuple[Branch, str | None]] = Counter()
        self._requests: dict[tuple[Branch, str | None], tuple[str, ...]] = {}
        self._order = 0

    def apply(self, event: Event) -> None:
        if isinstance(event, MessageDone):
            self._add(event.branch, event.message)
            if event.message.role == "assistant":
                self._replies[event.branch, event.message.author] += 1
        elif isinstance(event, Joined):
            fan_out = (*event.branch, Segment("group", event.group))
            for finding in event.findings:
                self._add(event.branch, finding, fan_out)
        elif isinstance(event, ModelCalled):
            key = event.branch, event.author
            self._requests[key] = self._requests.get(key, ())[: event.kept] + event.added

    def horizon_below(self, branch: Branch, horizon: Horizon) -> Horizon:
        """The horizon of a child that forks from this branch now."""
        return {**horizon, len(branch): len(self._said.get(branch, ()))}

    def recall(self, agent: str, branch: Branch, horizon: Horizon) -> Recall:
        visible = sorted(self._visible(branch, horizon), key=lambda said: said.order)
        messages = tuple(_as_heard_by(agent, [said.content for said in visible]))
        key = branch, agent
        return Recall(messages, self._replies[key], self._requests.get(key, ()))

    def _add(self, branch: Branch, content: Message | Finding, group: Branch | None = None) -> None:
        self._order += 1
        self._said[branch].append(_Said(self._order, content, group))

    def _visible(self, branch: Branch, horizon: Horizon) -> Iterator[_Said]:
        # A delegate starts from its brief alone, so nothing above the innermost one counts.
        top = max((n for n, segment in enumerate(branch, 1) if segment.kind == "tool"), default=0)
        inherited = (
            self._said.get(branch[:length], [])[: horizon.get(length)]
            for length in range(top, len(branch))
        )
        for said in chain(*inherited, self._said.get(branch, ())):
            if said.fan_out is None or not is_within(branch, said.fan_out):
                yield said


def _as_heard_by(agent: str, contents: list[Message | Finding]) -> Iterator[Message]:
    """Own turns as they were; other agents' as attributed text, without their tool traffic."""
    for index, content in enumerate(contents):
        if isinstance(content, Finding):
            yield Message(content.id, "user", content.author, content.attributed())
        elif content.role == "user":
            yield content
        elif content.role == "assistant" and content.author == agent:
            if content.text or content.tool_calls:
                yield content
            yield from _results(content, contents[index + 1 : index + 1 + len(content.tool_calls)])
        elif content.role == "assistant" and content.text:
            said = Finding(content.id, content.author or "agent", content.text)
            yield Message(content.id, "user", content.author, said.attributed())


def _results(reply: Message, following: list[Message | Finding]) -> Iterator[Message]:
    """A result for every call, in call order: servers refuse a call that has none."""
    arrived = {
        result.tool_call_id: result
        for result in takewhile(lambda c: isinstance(c, Message) and c.role == "tool", following)
        if isinstance(result, Message)
    }
    for call in reply.tool_calls:
        missing = Message(f"{reply.id}-{call.id}", "tool", text=_NO_RESULT, tool_call_id=call.id)
        yield arrived.get(call.id, missing)
