"""Tells one trace as the events of one run, in the order in which things happened."""

from collections import defaultdict
from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch, Segment
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.decoding.requests import RequestLog
from agent_cockpit.core.sources.otel.agents import Agent, Call, Reply
from agent_cockpit.core.sources.otel.placement import Placement

NOT_CAPTURED = "(not captured)"
PROVISIONAL = "provisional"
_NANOSECONDS = 1e9


class Narration:
    """A Narration turns a placement into events.

    Clocks are coarse and may differ, so each method is told the earliest time at which its
    events can have happened, and returns the time of its last. No effect precedes its cause.
    """

    def __init__(self, placement: Placement) -> None:
        self._placement = placement
        self._events: list[ev.Event] = []
        self._logs: dict[tuple[Branch, bool], RequestLog] = defaultdict(RequestLog)
        """By branch and exactness. Only within a branch do events keep their order."""

    def events(self) -> list[ev.Event]:
        top = self._placement.top
        ancestry = self._placement.ancestry
        now = min(agent.start for agent in top)
        speakers = [agent for agent in top if not agent.is_arm]
        author = speakers[0].name if speakers else None
        self._events.append(ev.RunStarted(**_origin(ROOT, author, now)))
        first_to_call = next((agent for agent in top if agent.replies), top[0])
        self._tell_prompt(first_to_call, ROOT, None, now)
        end = now
        for agent in top:
            if agent.is_arm:
                arm = (Segment("branch", agent.name, agent.id),)
                end = max(end, self._tell_child([agent], arm, now))
            else:
                now = self._tell_agent(agent, ROOT, now)
                end = max(end, now)
        self._events.sort(key=lambda event: event.time or 0)
        if ancestry.is_whole:
            errors = [root.span.error for root in ancestry.roots]
            # A span around the agents, such as a web server's, may not pass on their failure.
            errors += [agent.error for agent in speakers[-1:]]
            error = next(filter(None, errors), None)
            end = max(end, *(root.span.end for root in ancestry.roots))
            outcome: ev.Outcome = "error" if error else "success"
            self._events.append(ev.RunEnded(outcome=outcome, error=error, time=end / _NANOSECONDS))
        return self._events

    def _tell_prompt(self, agent: Agent, branch: Branch, author: str | None, now: int) -> None:
        if agent.brief:
            message = Message(f"{agent.replies[0].id}-prompt", "user", author, agent.brief)
            self._events.append(ev.MessageDone(**_origin(branch, author, now), message=message))

    def _tell_child(self, agents: list[Agent], branch: Branch, now: int) -> int:
        """Several agents are one child if each takes over from the one before."""
        first = agents[0]
        last = agents[-1]
        now = max(now, first.start)
        name = branch[-1].name
        if first.is_provisional:
            name = f"{name} ({PROVISIONAL})"
        call_id = first.call.request.id if first.call else None
        origin = _origin(branch, first.name, now)
        self._events.append(ev.ChildStarted(**origin, name=name, call_id=call_id))
        if first.owner:
            self._tell_prompt(first, branch, first.owner.name, now)
        for agent in agents:
            now = self._tell_agent(agent, branch, now)
        origin = _origin(branch, last.name, now)
        if last.error:
            self._events.append(ev.ChildEnded(**origin, ending="failed", result=last.error))
        elif not last.is_open:
            self._events.append(ev.ChildEnded(**origin, ending="complete", result=_answer(last)))
        return now

    def _tell_children(self, agents: list[Agent], branch: Branch, now: int) -> int:
        teams: list[list[Agent]] = []
        for agent in agents:
            if teams and _takes_over(teams[-1][-1], agent):
                teams[-1].append(agent)
            else:
                teams.append([agent])
        end = now
        for team in teams:
            first = team[0]
            name = first.call.request.name if first.is_node and first.call else first.name
            below = (*branch, Segment("tool", name, first.id))
            end = max(end, self._tell_child(team, below, now))
        return end

    def _tell_agent(self, agent: Agent, branch: Branch, now: int) -> int:
        now = max(now, agent.start)
        origin = _origin(branch, agent.name, now)
        self._events.append(ev.VisitStarted(**origin, visit_id=agent.id, name=agent.name))
        children_end = self._tell_children(agent.children, branch, now)
        calls_end = now
        for reply in agent.replies:
            if reply.work:  # Tools that code ran may have run side by side.
                now = max(now, calls_end)
            now = self._tell_reply(reply, branch, now)
            for number, call in enumerate(reply.calls):
                calls_end = max(calls_end, self._tell_call(call, number, branch, now))
        now = max(now, calls_end, children_end, agent.end)
        origin = _origin(branch, agent.name, now)
        if agent.is_open:
            self._events.append(ev.Progress(**origin, note=f"its place is {PROVISIONAL}"))
            return now
        if _answers_without_a_reply(agent):
            message = Message(f"{agent.id}-answer", "assistant", agent.name, _answer(agent))
            self._events.append(ev.MessageDone(**origin, message=message))
        ending: ev.Ending = "failed" if agent.error else "complete"
        self._events.append(
            ev.VisitEnded(**origin, visit_id=agent.id, ending=ending, error=agent.error)
        )
        return now

    def _tell_reply(self, reply: Reply, branch: Branch, now: int) -> int:
        name = reply.agent.name
        content = reply.content
        now = max(now, reply.start)
        if reply.work:
            self._events.append(self._request(reply, _origin(branch, name, now)))
        now = max(now, reply.end)
        origin = _origin(branch, name, now)
        said = content.reply or Message("", "assistant")
        calls = tuple(call.request for call in reply.calls)
        message = replace(said, id=reply.id, author=name, tool_calls=calls, cutoff=content.cutoff)
        is_blank = not (said.text or said.thinking or calls)
        if is_blank and (content.reply is None or not content.has_words):
            message.text = NOT_CAPTURED
        if not (is_blank and reply.error):
            self._events.append(ev.MessageDone(**origin, message=message))
        if reply.work:
            self._events.append(
                ev.ModelEnded(**origin, message_id=reply.id, usage=content.usage, error=reply.error)
            )
        return now

    def _request(self, reply: Reply, origin: ev.Origin) -> ev.ModelCalled:
        content = reply.content
        is_exact = content.has_words and not content.is_cut
        log = self._logs[origin["branch"], is_exact]
        event = log.called(
            origin,
            reply.id,
            content.request if content.has_words else [],
            instruction=content.instruction,
            tools=content.tools,
            model=content.model,
        )
        return event if is_exact else replace(event, basis="input")

    def _tell_call(self, call: Call, number: int, branch: Branch, now: int) -> int:
        agent = call.reply.agent
        id = call.request.id
        now = self._tell_children(call.children, branch, now)
        if call.tool:
            now = max(now, call.tool.span.end)
        origin = _origin(branch, agent.name, now)
        error = call.tool.span.error if call.tool else None
        result = _result(call)
        was_last = call.reply is agent.replies[-1]
        if call.handoff_target and not error:
            self._events.append(
                ev.Directed(**origin, action="transfer", target=call.handoff_target, call_id=id)
            )
        if error and was_last and agent.error and call.result is None:
            self._events.append(ev.CallFailed(**origin, call_id=id, error=error))
        elif result is not None:
            failed = bool(error) or bool(call.result and call.result.failed)
            message_id = f"{call.reply.id}-result-{number}"
            message = Message(
                message_id, "tool", agent.name, result, tool_call_id=id, failed=failed
            )
            self._events.append(ev.MessageDone(**origin, message=message))
        elif was_last and not (agent.is_open or agent.error or call.handoff_target):
            # The agent ended well on this call: it is its structured answer, or is deferred.
            self._events.append(ev.CallLeftToClient(**origin, call_id=id))
        return now


def _origin(branch: Branch, author: str | None, time: int) -> ev.Origin:
    return {"branch": branch, "author": author, "time": time / _NANOSECONDS}


def _result(call: Call) -> str | None:
    """The best account of what the call gave, or None if nothing shows that it has ended."""
    if call.result and call.result.text:
        return call.result.text
    if call.tool and call.tool.result is not None:
        return call.tool.result
    if call.tool:
        return call.tool.span.error or NOT_CAPTURED
    if call.children and not call.children[-1].is_open:
        return call.children[-1].error or _answer(call.children[-1]) or NOT_CAPTURED
    was_followed = call.reply is not call.reply.agent.replies[-1]
    if call.result or (was_followed and not _shows_results(call.reply.agent.replies[-1])):
        return NOT_CAPTURED
    return None


def _shows_results(reply: Reply) -> bool:
    """Whether its request would hold the result of an earlier call under that call's id."""
    content = reply.content
    return not content.is_cut and any(message.tool_calls for message in content.request)


def _answer(agent: Agent) -> str:
    if agent.work and agent.work.result:
        return agent.work.result
    last = agent.replies[-1].content.reply if agent.replies else None
    if last and last.text and not last.tool_calls:
        return last.text
    if agent.call and agent.call.tool and agent.call.tool.result:
        return agent.call.tool.result
    return ""


def _answers_without_a_reply(agent: Agent) -> bool:
    """As when it ends by calling a tool such as `final_answer`."""
    if agent.error or not (agent.work and agent.work.result and agent.replies):
        return False
    last = agent.replies[-1]
    if any(call.handoff_target for call in last.calls):
        return False
    text = last.content.reply.text if last.content.reply else ""
    return bool(last.calls) and text != agent.work.result


def _takes_over(before: Agent, agent: Agent) -> bool:
    if before.is_node and agent.is_node:
        return True
    if agent.work and agent.work.takes_over_from == before.name:
        return True
    return any(call.handoff_target for reply in before.replies for call in reply.calls)
