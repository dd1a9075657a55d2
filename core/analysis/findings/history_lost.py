"""A request lacks what the same agent's last one had, and no summary took its place."""

import re
from collections import defaultdict

from agent_cockpit.core.analysis.findings.finding import Evidence, Finding
from agent_cockpit.core.analysis.findings.rule import News, Rule
from agent_cockpit.core.text.display import counted
from agent_cockpit.core.view.facts import RequestMade
from agent_cockpit.core.view.requests import Request, Sent
from agent_cockpit.core.view.streams import Stream
from agent_cockpit.core.view.transcript import Entry

_SPEAKS_OF_A_SUMMARY = re.compile(r"summar(y|i[sz]ed)|so far|recap", re.I)
_MOST_SHOWN = 3


class HistoryLost(Rule):
    ID = "history-lost"
    GENERAL_ADVICE = "Send the agent its earlier messages, or a summary in their place."

    def prepare(self) -> None:
        self._dependents: defaultdict[str, set[RequestMade]] = defaultdict(set)
        """By message id, the requests that dropped it or put it in."""
        self._input_only_since: dict[tuple[Stream, str | None], int] = {}
        """By stream and agent, when its source first said that it is sent only its input."""

    def read(self, news: News) -> None:
        concerned: set[RequestMade] = set()
        for occurrence in news.occurrences:
            if isinstance(occurrence, RequestMade):
                concerned.add(occurrence)
                call = occurrence.request.call
                if call.basis == "input":
                    agent = (occurrence.stream, call.author)
                    self._input_only_since.setdefault(agent, occurrence.at)
        for _, entry in news.messages:
            concerned.update(self._dependents.get(entry.id, ()))
        for made in concerned:
            self.conclude(made, self._judge(made))

    def _judge(self, made: RequestMade) -> Finding | None:
        request = made.request
        earlier = request.earlier
        if not request.is_exact or earlier is None:
            return None
        if request.call.kept >= earlier.call.kept + len(earlier.added):
            return None
        if self._input_only_since.get((made.stream, request.call.author), made.at) < made.at:
            return None
        if request.instruction != earlier.instruction:
            return None  # It has another job now, or the summary is in there.
        had = earlier.saw()
        has = set(request.saw())
        new = has.difference(had)
        dropped = [id for id in had if id not in has]
        for id in (*dropped, *new):
            self._dependents[id].add(made)
        if any(_id_of(sent) in new and self._may_be_summary(sent) for sent in request.added):
            return None
        entries = [entry for entry in map(self.dialogue.find, dropped) if entry]
        lost = [entry for entry in entries if _is_missed(entry, request)]
        if not lost:
            return None
        agent = request.call.author or "an agent"
        return Finding(
            rule=self.ID,
            severity="warning",
            agents=(agent,),
            message=(
                f"{agent}'s request lacks {counted(len(lost), 'message')} that its last one had, "
                "with no summary instead."
            ),
            fix=self.fix,
            stream=made.stream,
            message_id=request.call.message_id,
            at=request.made_at,
            evidence=tuple(_evidence(entry) for entry in lost[:_MOST_SHOWN]),
            cause=agent,
        )

    def _may_be_summary(self, sent: Sent) -> bool:
        """Any message that code has written for the model may be."""
        if not isinstance(sent, str) and sent.is_summary:
            return True
        entry = self.dialogue.find(_id_of(sent))
        if entry is None:
            return isinstance(sent, str) or sent.role != "tool"
        if entry.role == "assistant":
            return entry.is_summary or bool(_SPEAKS_OF_A_SUMMARY.search(str(entry.text)))
        return entry.is_summary or not (entry.is_from_user or entry.role == "tool")


def _id_of(sent: Sent) -> str:
    return sent if isinstance(sent, str) else sent.id


def _is_missed(entry: Entry, request: Request) -> bool:
    """An agent that is given only another's latest draft has lost nothing of its own."""
    if entry.removed not in (None, "removed"):
        return False
    return entry.is_from_user or entry.role == "tool" or entry.author == request.call.author


def _evidence(entry: Entry) -> Evidence:
    calls = ", ".join(call.request.name for call in entry.calls)
    return Evidence.of(f"Lost, from {entry.author or entry.role}", str(entry.text) or calls)
