"""A tool call that had finished ran again after a pause."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from agent_cockpit.core.analysis.findings.calls import signature, signature_of, written_out
from agent_cockpit.core.analysis.findings.finding import Evidence, Finding
from agent_cockpit.core.analysis.findings.rule import News, Rule
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.view.facts import ToolRun
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Call, Entry


class RerunAfterResume(Rule):
    """An agent that looks something up again after an approval has chosen to, and is not this.

    So the same call is not enough: a node or a child must have started over.
    """

    ID = "rerun-after-resume"
    GENERAL_ADVICE = (
        "Run what has an effect as a step of its own, such as with ctx.step, so that a resumed "
        "run takes its result from the record."
    )

    def prepare(self) -> None:
        self._first_runs: dict[Hashable, ToolRun] = {}
        self._reruns: defaultdict[Stream, dict[ToolRun, ToolRun]] = defaultdict(dict)
        self._first_replies: defaultdict[Stream, set[Entry]] = defaultdict(set)
        """By stream, those that came first after a pause."""

    def read(self, news: News) -> None:
        concerned: set[Stream] = set(news.children)
        for occurrence in news.occurrences:
            if isinstance(occurrence, ToolRun):
                self._read_tool_run(occurrence)
                concerned.add(occurrence.stream)
        for stream, entry in news.messages:
            for call in entry.calls:
                self.conclude(call, self._answered_twice(call))
            for reply in (entry, _first_reply(self.dialogue.of(stream).after(entry))):
                if reply and reply.calls and self._follows_answer_and_pause(stream, reply):
                    self._first_replies[stream].add(reply)
            concerned.add(stream)
        for stream in concerned:
            for first, again in self._reruns.get(stream, {}).items():
                self.conclude(first, self._finding_of_runs(first, again))
            for reply in self._first_replies.get(stream, ()):
                self.conclude((stream, reply), self._started_over(stream, reply))

    def _read_tool_run(self, again: ToolRun) -> None:
        """Within one visit to a graph's node, which runs from its top when it is resumed."""
        if again.visit is None or again.visit.superstep is None:
            return
        key = (again.visit, signature(again.event.name, again.event.args))
        first = self._first_runs.setdefault(key, again)
        if self.runs.has_paused_between(first.at, again.at):
            self._reruns[again.stream].setdefault(first, again)

    def _finding_of_runs(self, first: ToolRun, again: ToolRun) -> Finding:
        tool = again.event
        node = again.visit.name if again.visit else "a node"
        reply = next(self.dialogue.of(again.stream).until(first.at), None)
        evidence = _evidence(f"{tool.name}({as_text(tool.args)})", first.event.result, tool.result)
        return self._finding(node, tool.name, again.stream, reply, again.at, evidence)

    def _answered_twice(self, call: Call) -> Finding | None:
        stream = self.dialogue.stream_of(call.entry)
        if stream is None or not self.dialogue.is_live_reply(call.entry):
            return None
        if call.result is None or not call.earlier_results:
            return None
        first = call.earlier_results[-1]
        if first.failed or call.was_asked or call.is_clients:
            return None  # That was a stand-in for the result.
        if str(first.text) == str(call.result.text):
            return None  # A resumed run may only be telling of it again.
        if not self.runs.has_paused_between(first.began.number, call.result.began.number):
            return None
        return self._finding_of_calls(stream, call, first, call.result)

    def _follows_answer_and_pause(self, stream: Stream, reply: Entry) -> bool:
        """Whether the reply before this one was a final answer, and a pause came between."""
        answer = _first_reply(self.dialogue.of(stream).before(reply))
        if answer is None or answer.calls or self.dialogue.stream_of(reply) is not stream:
            return False
        return self.runs.has_paused_between(answer.began.number, reply.began.number)

    def _started_over(self, child: Stream, reply: Entry) -> Finding | None:
        """A child that had answered, and was not itself paused, makes its first call again."""
        if not isinstance(child, Child) or not child.invocation or child.kind == "retained":
            return None  # Those speak again in the same stream whenever they are asked.
        if any(phase.exact_status == "waiting" for phase in child.phases):
            return None
        opening = _first_reply(self.dialogue.of(child).since(0))
        if opening is None or not self._follows_answer_and_pause(child, reply):
            return None
        finished = {signature_of(call): call.result for call in opening.calls}
        for call in reply.calls:
            first = finished.get(signature_of(call))
            if first and not first.failed and call.result and not call.hands_over_to:
                return self._finding_of_calls(child, call, first, call.result)
        return None

    def _finding_of_calls(self, stream: Stream, call: Call, first: Entry, again: Entry) -> Finding:
        evidence = _evidence(written_out(call.request), str(first.text), str(again.text))
        agent = self.dialogue.speaker(call.entry)
        at = again.began.number
        return self._finding(agent, call.request.name, stream, call.entry, at, evidence)

    def _finding(
        self,
        agent: str,
        tool: str,
        stream: Stream,
        reply: Entry | None,
        at: int,
        evidence: tuple[Evidence, ...],
    ) -> Finding:
        return Finding(
            rule=self.ID,
            agents=(agent,),
            message=(
                f"{tool} had finished in {agent} before the pause, and ran again after it. "
                "Whatever it does was done twice."
            ),
            fix=self.fix,
            stream=stream,
            message_id=reply.id if reply else None,
            at=at,
            evidence=evidence,
            cause=(stream, self.runs.opening(at)),
            # The tool that runs a child has run again too, but the child's call says what that did.
            explains=_starter_of(stream),
            follows_from=(("rerun", stream, tool),),
        )


def _starter_of(stream: Stream) -> tuple[Hashable, ...]:
    if isinstance(stream, Child) and stream.call:
        return (("rerun", stream.owner, stream.call.request.name),)
    return ()


def _first_reply(entries: Iterable[Entry]) -> Entry | None:
    return next((entry for entry in entries if entry.role == "assistant"), None)


def _evidence(call: str, first: str, again: str) -> tuple[Evidence, ...]:
    return (
        Evidence.of("Call", call),
        Evidence.of("Before the pause", first),
        Evidence.of("After it", again),
    )
