"""A call had the id of an earlier one, and got that one's child's answer in place of its own."""

from agent_cockpit.core.analysis.findings.calls import signature_of, written_out
from agent_cockpit.core.analysis.findings.finding import Evidence, Finding
from agent_cockpit.core.analysis.findings.rule import News, Rule
from agent_cockpit.core.view.streams import Stream
from agent_cockpit.core.view.transcript import Call


class StaleAnswer(Rule):
    ID = "stale-answer"
    GENERAL_ADVICE = "Give each tool call an id that no earlier call in its thread has had."

    def prepare(self) -> None:
        self._with_id: dict[tuple[Stream, str], dict[Call, None]] = {}

    def read(self, news: News) -> None:
        changed = [(stream, call) for stream, entry in news.messages for call in entry.calls]
        changed += [(child.owner, child.call) for child in news.children if child.call]
        concerned: dict[tuple[Stream, str], None] = {}
        for stream, call in changed:
            self._with_id.setdefault((stream, call.request.id), {})[call] = None
            concerned[stream, call.request.id] = None
        for stream, id in concerned:
            calls = sorted(self._with_id[stream, id], key=lambda call: call.entry.number)
            first = next((call for call in calls if call.children), None)
            for call in calls:
                self.conclude(call, self._judge(stream, first, call) if first else None)

    def _judge(self, stream: Stream, first: Call, call: Call) -> Finding | None:
        if call.children or call.entry.number <= first.entry.number:
            return None
        if call.result is None or first.result is None:
            return None
        answer = str(call.result.text)
        if answer != str(first.result.text) or signature_of(call) == signature_of(first):
            return None
        agent = self.dialogue.speaker(call.entry)
        child = first.children[0].name
        return Finding(
            rule=self.ID,
            agents=(agent, child),
            message=(
                f"{agent} used the call id {call.request.id} again, for another request. No child "
                f"ran, and it was given the answer of {child} to the earlier one."
            ),
            fix=self.fix,
            stream=stream,
            message_id=call.entry.id,
            at=call.entry.began.number,
            evidence=(
                Evidence.of("Earlier call", written_out(first.request)),
                Evidence.of("This call", written_out(call.request)),
                Evidence.of("Answer to both", answer),
            ),
            cause=first,
        )
