"""Works out a trace's agents and who runs whom, from the spans that have come in any order."""

from collections import defaultdict
from dataclasses import replace

from agent_cockpit.core.messages import ToolCall
from agent_cockpit.core.sources.decoding.loose_json import mapping
from agent_cockpit.core.sources.otel.agents import Agent, Call, Reply
from agent_cockpit.core.sources.otel.ancestry import CLOCK_SLACK, Ancestry, overlapping
from agent_cockpit.core.sources.otel.content import Content
from agent_cockpit.core.sources.otel.conventions import Work
from agent_cockpit.core.sources.otel.waiting_calls import WaitingCalls

_DEEPEST_AGENT = 100
_UNNAMED = "agent"


class Placement:
    """A Placement is the tree of one trace's agents. It depends on no order of arrival."""

    def __init__(self, ancestry: Ancestry) -> None:
        self.ancestry = ancestry
        self.replies: list[Reply] = []
        self._by_key: dict[str, Agent] = {}
        """By the id of its span, or else by that of the span that holds its calls."""
        self._open: list[Agent] = []
        self._waiting = WaitingCalls()
        self._call_of_tool: dict[Work, Call] = {}
        self._holder: dict[Agent, Work] = {}
        """The span from which to look upwards for an agent's owner."""

        self._add_replies()
        for work in ancestry.works:
            if work.kind == "tool":
                self._add_tool(work)
        self._find_results()
        self._add_early_failures()
        self.agents = sorted(self._holder, key=lambda agent: (agent.start, agent.id))
        for agent in self.agents:
            agent.replies.sort(key=lambda reply: reply.start)
        for agent in self.agents:
            self._place(agent)
        self.top = self._link()
        self._mark_arms()

    # Model calls

    def _add_replies(self) -> None:
        models = [work for work in self.ancestry.works if work.kind == "model"]
        inner: dict[Work, list[Work]] = defaultdict(list)
        for work in models:
            outer = self.ancestry.nearest(work, lambda above: above.kind != "other")
            if outer and outer.kind == "model":
                inner[outer].append(work)
        for work in models:
            if work not in inner:
                self._add_reply(work, inner)

    def _add_reply(self, work: Work, inner: dict[Work, list[Work]]) -> None:
        """Two instrumentations may each have a span for one call, one inside the other."""
        spans = [work]
        for above in self.ancestry.above(work):
            if inner.get(above) == [spans[0]]:
                spans.insert(0, above)
        content = replace(spans[0].content)
        for each in spans[1:]:
            content.fill_from(each.content)
        agent = self._agent_of(spans[0], content)
        span = work.span
        error = span.error or (None if content.reply else spans[0].span.error)
        reply = Reply(span.id, agent, span.start, span.end, content, spans[0], error)
        for number, request in enumerate(content.reply.tool_calls if content.reply else ()):
            call = Call(replace(request, id=request.id or f"{span.id}-{number}"), reply)
            reply.calls.append(call)
            self._waiting.add(call)
        agent.replies.append(reply)
        self.replies.append(reply)
        if agent.work is None:
            agent.end = max(agent.end, span.end)

    def _agent_of(self, work: Work, content: Content) -> Agent:
        holder = self.ancestry.nearest(work, _holds_calls)
        key = self._key_above(work)
        if key in self._by_key:
            return self._by_key[key]
        span = work.span
        if holder and holder.kind != "tool":
            agent = self._agent_with_span(holder)
            self._holder[agent] = holder
        elif holder:
            agent = Agent(span.id, holder.tool_name or _UNNAMED, span.start, span.end)
        else:
            agent = self._agent_without_span(work, content)
        self._holder.setdefault(agent, work)
        self._by_key[key] = agent
        return agent

    def _key_above(self, work: Work) -> str:
        holder = self.ancestry.nearest(work, _holds_calls)
        if holder:
            return holder.span.id
        return self.ancestry.missing_above(work) or self.ancestry.top(work).span.id

    def _agent_without_span(self, work: Work, content: Content) -> Agent:
        span = work.span
        is_open = bool(self.ancestry.missing_above(work))
        if is_open:
            for agent in reversed(self._open):
                if _is_next_call_of(agent, work, content):
                    return agent
        agent = Agent(span.id, work.agent_name or _UNNAMED, span.start, span.end, is_open=is_open)
        if is_open:
            self._open.append(agent)
        return agent

    def _add_early_failures(self) -> None:
        """An agent can fail before its first call. One that only holds others is left out."""
        agents = [work for work in self.ancestry.works if work.kind == "agent"]
        failed = [work for work in agents if self.ancestry.error_of(work)]
        if not failed:
            return
        calls = [work for work in self.ancestry.works if work.kind in ("model", "tool")]
        holders: set[Work] = set()
        for work in (*failed, *calls):
            holders.update(self.ancestry.above(work))
        known = list(self._holder)
        for work in failed:
            if work not in holders and not any(_is_second_span(work, each) for each in known):
                self._holder[self._agent_with_span(work)] = work

    def _agent_with_span(self, work: Work) -> Agent:
        span = work.span
        error = self.ancestry.error_of(work)
        return Agent(span.id, work.agent_name or _UNNAMED, span.start, span.end, work, error)

    # Tools

    def _add_tool(self, tool: Work) -> None:
        agent = self._by_key.get(self._key_above(tool))
        call = self._waiting.likeliest(tool, agent)
        if call:
            self._waiting.remove(call)
        elif tool.tool_name:
            call = _unrequested_call(tool, agent or self._agent_of(tool, Content()))
        else:
            return  # It marks something else, such as a handoff.
        call.tool = tool
        self._call_of_tool[tool] = call

    def _find_results(self) -> None:
        """A request holds the results of earlier calls, even of those that have no span."""
        unanswered: dict[str, list[Call]] = defaultdict(list)
        for reply in self.replies:
            for message in reversed(reply.content.request):
                calls = unanswered.get(message.tool_call_id or "")
                if not calls:
                    continue
                own = [call for call in calls if call.reply.agent is reply.agent]
                for call in own or [call for call in calls if call.handoff_target]:
                    call.result = message
                    calls.remove(call)
            for call in reply.calls:
                unanswered[call.request.id].append(call)

    # Who runs whom

    def _place(self, agent: Agent) -> None:
        holder = self._holder[agent]
        for above in self.ancestry.above(holder):
            owner = self._by_key.get(above.span.id)
            if above in self._call_of_tool:
                agent.call = self._call_of_tool[above]
                agent.owner = agent.call.reply.agent
                break
            if owner and owner is not agent and (owner.work or _asked_for(owner, agent)):
                agent.owner = owner
                agent.call = _asked_for(owner, agent)
                break
        else:
            if self.ancestry.missing_above(holder):
                self._place_provisionally(agent)
        if agent.owner and _hands_over(agent.owner, agent):
            agent.owner.end = min(agent.owner.end, agent.start)
            agent.call = agent.owner.call
            agent.owner = agent.owner.owner

    def _place_provisionally(self, agent: Agent) -> None:
        """While an agent that has replied is still at work, a newcomer is taken for a child."""
        agent.is_provisional = True
        at_work = [each for each in self._open if _replied_before(each, agent)]
        for owner in reversed(at_work):
            agent.call = _asked_for(owner, agent)
            if agent.call:
                agent.owner = owner
                return
        calling = [each for each in at_work if each.open_calls(agent.start)]
        agent.owner = next(iter(calling or at_work), None)

    def _link(self) -> list[Agent]:
        top = []
        for agent in self.agents:
            if _is_too_deep(agent):
                agent.owner = None
                agent.call = None
                agent.is_arm = True
            if agent.call:
                agent.call.children.append(agent)
            elif agent.owner:
                agent.owner.children.append(agent)
            else:
                top.append(agent)
        return top

    def _mark_arms(self) -> None:
        spans = [agent.work for agent in self.top if agent.work]
        in_parallel = self.ancestry.in_parallel(spans)
        # With no span of its own, the code around the agents is no arm beside them.
        agents = [agent for agent in self.top if agent.work or agent.is_open]
        at_once = overlapping(agents, lambda agent: agent)
        for agent in agents:
            if agent in at_once or agent.work in in_parallel:
                agent.is_arm = True


def _holds_calls(work: Work) -> bool:
    return work.kind in ("agent", "node", "tool")


def _is_second_span(work: Work, agent: Agent) -> bool:
    """OpenLLMetry wraps an agent in one more span, but makes the two of them siblings."""
    if agent.work is None or agent.name != work.agent_name:
        return False
    is_sibling = work.span.parent_id == agent.work.span.parent_id
    return is_sibling and work.span.start <= agent.start and agent.end <= work.span.end


def _is_next_call_of(agent: Agent, work: Work, content: Content) -> bool:
    last = agent.replies[-1] if agent.replies else None
    if last is None or last.work is None or last.work.agent_name != work.agent_name:
        return False
    if work.invocation:
        return work.invocation == last.work.invocation
    before = last.content.request
    goes_on = len(content.request) > len(before) and content.request[: len(before)] == before
    return last.content.has_words and goes_on and last.end <= work.span.start + CLOCK_SLACK


def _unrequested_call(tool: Work, agent: Agent) -> Call:
    """Either the reply that asked for it was not captured, or code ran the tool."""
    span = tool.span
    earlier = [reply for reply in agent.replies if reply.start <= span.start]
    reply = earlier[-1] if earlier else None
    said = reply.content.reply if reply else None
    if reply is None or reply.work is None or (said and (said.text or said.tool_calls)):
        reply = Reply(f"{span.id}-call", agent, span.start, span.start, Content())
        agent.replies.append(reply)
    call = Call(ToolCall(tool.call_id or span.id, tool.tool_name, mapping(tool.arguments)), reply)
    reply.calls.append(call)
    return call


def _asked_for(owner: Agent, agent: Agent) -> Call | None:
    """The open call that holds the agent's brief, or failing that, names the agent."""
    calls = [call for call in owner.open_calls(agent.start) if not call.handoff_target]
    brief = agent.brief

    def length_in_brief(call: Call) -> int:
        texts = [value for value in call.request.args.values() if isinstance(value, str)]
        return max((len(text) for text in texts if text in brief), default=0)

    named = [call for call in calls if agent.name != _UNNAMED and agent.name in call.request.name]
    briefed = [call for call in calls if length_in_brief(call)]
    return max(named or briefed, key=length_in_brief, default=None)


def _hands_over(giver: Agent, agent: Agent) -> bool:
    """Some frameworks run the target of a handoff inside the span of the agent that gave it."""
    if agent.call:
        return bool(agent.call.handoff_target)
    calls = giver.replies[-1].calls if giver.replies else []
    return any(call.handoff_target.lower() == agent.name.lower() for call in calls)


def _replied_before(earlier: Agent, agent: Agent) -> bool:
    if not earlier.replies or earlier.start >= agent.start:
        return False
    return earlier.replies[0].end <= agent.start + CLOCK_SLACK


def _is_too_deep(agent: Agent) -> bool:
    for _ in range(_DEEPEST_AGENT):
        if agent.owner is None:
            return False
        agent = agent.owner
    return True
