"""A tool call never got a result, and its agent went on or ended well."""

import re
from collections import defaultdict

from agent_cockpit.core.analysis.findings.calls import written_out
from agent_cockpit.core.analysis.findings.finding import MOST_NAMED, Evidence, Finding, listed
from agent_cockpit.core.analysis.findings.rule import News, Rule
from agent_cockpit.core.view.runs import Run
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Call, Entry

# A model may give its answer as a call of the answer's class, which nothing is meant to run.
_ANSWER_FORMAT = re.compile(r"([A-Z][a-z0-9]+)+|final_(answer|result|response)")


class UnansweredCall(Rule):
    ID = "unanswered-call"
    GENERAL_ADVICE = (
        "Give every call a result, if only an error, before its agent's model is called again."
    )

    def prepare(self) -> None:
        self._open: defaultdict[Run | None, dict[Entry, None]] = defaultdict(dict)
        """By part of a run, the replies with a call that has no result."""

    def read(self, news: News) -> None:
        concerned: set[Entry] = set()
        for stream, entry in news.messages:
            concerned.add(entry)
            concerned.add(next(self.dialogue.of(stream).before(entry), entry))
        for boundary in news.boundaries:
            concerned.update(self._open[boundary.run])
        for child in news.children:
            concerned.update(self._last_of(child))
        for entry in concerned:
            if entry.calls:
                self.conclude(entry, self._judge(entry))

    def _last_of(self, child: Child) -> list[Entry]:
        replies = [child.call.entry if child.call else None, child.transcript.last_reply]
        return [reply for reply in replies if reply]

    def _judge(self, entry: Entry) -> Finding | None:
        part = self.runs.part_at(entry.began.number)
        self._open[part].pop(entry, None)
        stream = self.dialogue.stream_of(entry)
        if stream is None or not self.dialogue.is_live_reply(entry):
            return None
        calls = [call for call in entry.calls if self._is_owed_a_result(call)]
        if not calls or _is_read_by_code(entry):
            return None
        self._open[part][entry] = None
        sequel = self._sequel(stream, entry, part)
        if sequel is None:
            return None
        agent = self.dialogue.speaker(entry)
        tools = list(dict.fromkeys(call.request.name for call in calls))
        message = f"{agent} called {listed(tools)} and never got a result, yet {sequel}."
        if any(call.request.malformed is not None for call in calls):
            message += " The arguments are not valid JSON."
        return Finding(
            rule=self.ID,
            agents=(agent,),
            message=message,
            fix=self.fix,
            stream=stream,
            message_id=entry.id,
            at=entry.began.number,
            evidence=tuple(
                Evidence.of("Call", written_out(call.request)) for call in calls[:MOST_NAMED]
            ),
            cause=(agent, tuple(tools)),
            explains=(entry,),
            follows_from=(("cut off", entry),),
        )

    def _is_owed_a_result(self, call: Call) -> bool:
        is_anothers = call.waiting or call.was_asked or call.is_clients
        has_run = call.hands_over_to or call.children or call.error is not None
        return not (is_anothers or has_run or self.dialogue.calls.is_answered(call))

    def _sequel(self, stream: Stream, entry: Entry, part: Run | None) -> str | None:
        """What shows that the result will never come. Only the same part of a run can."""
        following = next(self.dialogue.of(stream).after(entry), None)
        if following and self.runs.part_at(following.began.number) is part:
            if following.is_from_user:
                return None  # An earlier run, told as history. It may have been stopped.
            if _goes_on(following, entry):
                return "it went on"
        elif _is_an_answer(entry):
            return None
        if part is None or part.outcome != "success":
            return None
        if isinstance(stream, Child) and stream.status == "error":
            return None
        return "the run ended well"


def _is_read_by_code(entry: Entry) -> bool:
    """A node kept the reply to itself, as for structured output. No result of it would show."""
    if entry.is_in_state or entry.cause.node is None:
        return False
    return not any(call.result for call in entry.calls)


def _is_an_answer(entry: Entry) -> bool:
    request = entry.calls[0].request
    if len(entry.calls) > 1 or request.malformed is not None:
        return False
    return bool(_ANSWER_FORMAT.fullmatch(request.name))


def _goes_on(following: Entry, entry: Entry) -> bool:
    """It must say something, as the calls of one batch may come as messages of their own."""
    is_reply = following.role == "assistant" and following.text.length > 0
    return is_reply and following.author == entry.author and following.node == entry.node
