"""What each agent may know: a fold over the thread's events, by branch."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.address import home_of
from agent_cockpit.core.branch import Branch, is_within
from agent_cockpit.core.engine.step_ids import StepId
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Handback, Message

Horizon = Mapping[int, int]
"""How far history had come when a branch started from each ancestor, by that one's length."""

Content = Message | Handback

COCKPIT = "cockpit"
"""The author of what Cockpit itself says to a model."""

_APART = ("tool", "retained")
_NO_RESULT = "This call was cut off before it gave a result."


@dataclass(slots=True, eq=False)
class _Said:
    """One message, or the handbacks that one join published."""

    order: int
    path: StepId
    """Of the agent that said it."""
    contents: tuple[Content, ...]
    fan_out: Branch | None
    """For handbacks, the group whose own arms must not see them."""
    shortened: ev.Shortened | None = None
    """In the place of any contents: its author is sent less of what came before."""
    _retold: dict[int, Message] = field(default_factory=dict)

    def correct(self, contents: tuple[Content, ...]) -> None:
        self.contents = contents
        self._retold.clear()

    def retold(self, place: int) -> Message:
        """One of its contents as other agents hear it. A thousand children share one copy."""
        if place not in self._retold:
            content = self.contents[place]
            heard = content
            if isinstance(heard, Message):
                heard = Handback(content.id, content.author or "agent", content.text)
            self._retold[place] = Message(content.id, "user", content.author, heard.attributed())
        return self._retold[place]


@dataclass(frozen=True, slots=True)
class Recall:
    """A Recall is the conversation as one agent hears it."""

    messages: tuple[Message, ...]
    replies_so_far: int
    latest: str
    """The text of the last thing said, whoever said it."""
    cut: frozenset[str] = frozenset()
    """The ids of the messages that are not whole."""


class History:
    """History holds what was said and written on each branch, and decides who may see it."""

    def __init__(self, events: Iterable[ev.Event] = ()) -> None:
        self.states: defaultdict[Branch, dict[str, Json]] = defaultdict(dict)
        """Of the parent, and of each retained agent."""
        self._stored: defaultdict[tuple[Branch, str | None], list[ev.Stored]] = defaultdict(list)
        self._said: defaultdict[Branch, list[_Said]] = defaultdict(list)
        self._by_mark: dict[str | None, _Said] = {}
        self._replies: defaultdict[tuple[Branch, str | None], set[StepId]] = defaultdict(set)
        self._summaries: dict[str | None, Message] = {}
        self._order = 0
        for event in events:
            self.apply(event)

    def apply(self, event: ev.Event) -> None:
        if isinstance(event, ev.MessageDone) and event.message.is_summary:
            self._summaries[event.message.id] = event.message
        elif isinstance(event, ev.Shortened):
            self._add(event, ())
            self._by_mark[event.mark].shortened = event
        elif isinstance(event, ev.MessageDone):
            self._add(event, (event.message,))
            if event.message.role == "assistant":
                self._replies[event.branch, event.message.author].add(_step_of(event))
        elif isinstance(event, ev.Joined):
            self._add(event, event.findings, event.group)
        elif isinstance(event, ev.MessageMoved):
            self._move(event)
        elif isinstance(event, ev.ChildDiscarded):
            self._forget(event.branch, _step_of(event).path)
        elif isinstance(event, ev.StateUpdated) and event.branch == home_of(event.branch):
            self.states[event.branch] |= event.values
        elif isinstance(event, ev.Stored):
            self._stored[event.branch, event.author].append(event)

    def storage(self, agent: str, branch: Branch) -> dict[str, Json]:
        latest = {write.key: write.held for write in self._stored.get((branch, agent), ())}
        return {key: held[0] for key, held in latest.items() if held}

    def erase(self, top: Branch) -> None:
        for by_branch in (self._said, self.states):
            for branch in list(by_branch):
                if is_within(branch, top):
                    del by_branch[branch]
        for by_agent in (self._replies, self._stored):
            for branch, agent in list(by_agent):
                if is_within(branch, top):
                    del by_agent[branch, agent]

    def horizon_below(self, branch: Branch, horizon: Horizon) -> Horizon:
        """The horizon of a child that starts from this branch now."""
        return {**horizon, len(branch): self._order}

    def recall(self, agent: str, branch: Branch, horizon: Horizon) -> Recall:
        visible = sorted(self._visible(branch, horizon), key=lambda said: said.order)
        messages = tuple(_as_heard_by(agent, visible))
        cuts: dict[str, int] = {}
        for said in visible:
            if said.shortened and said.shortened.author == agent:
                messages = self._with_summary(messages, said.shortened)
                cuts |= said.shortened.cuts
        if cuts:
            messages = tuple(_with_cuts(messages, cuts))
        replies_so_far = len(self._replies.get((branch, agent), ()))
        return Recall(messages, replies_so_far, _latest_text(visible), frozenset(cuts))

    def _with_summary(
        self, messages: tuple[Message, ...], shortened: ev.Shortened
    ) -> tuple[Message, ...]:
        """The summary stands where the last of its messages did."""
        replaced = set(shortened.summarized)
        if not replaced:
            return messages
        kept: list[Message] = []
        place = None
        for message in messages:
            if message.id in replaced:
                place = len(kept)
            else:
                kept.append(message)
        if place is not None:
            kept.insert(place, self._summaries[shortened.summary_id])
        return tuple(kept)

    def _add(
        self, event: ev.Event, contents: tuple[Content, ...], group: Branch | None = None
    ) -> None:
        # Once a resumed run has mended a failure, what was said of it is corrected in place.
        if event.mark and event.mark in self._by_mark:
            self._by_mark[event.mark].correct(contents)
            return
        self._order += 1
        said = _Said(self._order, _step_of(event).path, contents, group)
        self._by_mark[event.mark] = said
        self._said[event.branch].append(said)

    def _move(self, event: ev.MessageMoved) -> None:
        source = self._said[event.source]
        for said in list(source):
            if said.contents and not said.fan_out and said.contents[0].id == event.message_id:
                source.remove(said)
                self._add(event, said.contents)

    def _forget(self, top: Branch, path: StepId) -> None:
        """Drop the work of the agent at this path, and of all below it."""
        for branch, spoken in self._said.items():
            if is_within(branch, top):
                spoken[:] = [said for said in spoken if not said.path.is_under(path)]
        for writes in self._stored.values():
            writes[:] = [write for write in writes if not _step_of(write).is_under(path)]
        for (branch, _), steps in self._replies.items():
            if is_within(branch, top):
                steps -= {step for step in steps if step.is_under(path)}

    def _visible(self, branch: Branch, horizon: Horizon) -> Iterator[_Said]:
        for length in range(_first_visible_length(branch), len(branch) + 1):
            latest = self._order
            if length < len(branch):
                latest = horizon.get(length, latest)
            for said in self._said.get(branch[:length], ()):
                is_from_own_fan_out = said.fan_out and is_within(branch, said.fan_out)
                if said.order <= latest and not is_from_own_fan_out:
                    yield said


def cut_to(message: Message, length: int) -> Message:
    """The message with only the start and the end of its text, and without its files."""
    text = message.text
    if len(text) > length:
        end = length // 3
        note = f"[{len(text) - length:,} characters are left out here to fit the context window.]"
        text = f"{text[: length - end]}\n{note}\n{text[len(text) - end :]}"
    for file in message.attachments:
        text += f"\n{file.label} is left out to fit the context window."
    return replace(message, text=text, attachments=())


def _with_cuts(messages: Iterable[Message], cuts: Mapping[str, int]) -> Iterator[Message]:
    for message in messages:
        yield cut_to(message, cuts[message.id]) if message.id in cuts else message


def _step_of(event: ev.Event) -> StepId:
    return StepId(event.step or "")


def _first_visible_length(branch: Branch) -> int:
    """A delegate starts from its brief, and a retained agent from its own history alone."""
    first = 0
    for length, segment in enumerate(branch, 1):
        if segment.kind in _APART:
            first = length
    return first


def _latest_text(visible: list[_Said]) -> str:
    for said in reversed(visible):
        for content in reversed(said.contents):
            is_tool_result = isinstance(content, Message) and content.role == "tool"
            if content.text and not is_tool_result:
                return content.text
    return ""


def _as_heard_by(agent: str, visible: list[_Said]) -> Iterator[Message]:
    """Own turns as they were; other agents' as attributed text, without their tool traffic."""
    results = _results_by_reply(visible)
    for said in visible:
        for place, content in enumerate(said.contents):
            if isinstance(content, Handback):
                yield said.retold(place)
            elif content.role == "user":
                yield content
            elif content.role == "assistant" and content.author == agent:
                if content.text or content.tool_calls:
                    yield content
                if content.tool_calls:
                    yield from _in_call_order(content, results[content.id])
            elif content.role == "assistant" and content.text:
                yield said.retold(place)


def _results_by_reply(visible: list[_Said]) -> dict[str, list[Message]]:
    """A result goes with the last reply of its own agent. Others may have spoken in between."""
    results: defaultdict[str, list[Message]] = defaultdict(list)
    last_reply: dict[StepId, str] = {}
    for said in visible:
        for content in said.contents:
            if isinstance(content, Handback):
                continue
            if content.role == "assistant":
                last_reply[said.path] = content.id
            elif content.role == "tool" and said.path in last_reply:
                results[last_reply[said.path]].append(content)
    return results


def _in_call_order(reply: Message, results: list[Message]) -> Iterator[Message]:
    """A result for every call: servers refuse a call that has none."""
    arrived = {result.tool_call_id: result for result in results}
    for call in reply.tool_calls:
        if call.id in arrived:
            yield arrived[call.id]
        else:
            yield Message(
                f"{reply.id}-{call.id}", "tool", COCKPIT, _NO_RESULT, tool_call_id=call.id
            )
