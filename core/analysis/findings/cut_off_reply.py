"""A reply that a token limit or a filter had cut short was passed on as if it were whole."""

import re
from collections import defaultdict

from agent_cockpit.core.analysis.findings.finding import Evidence, Finding
from agent_cockpit.core.analysis.findings.rule import News, Rule
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Entry

_CUT_BY = {"limit": "the token limit", "filter": "a content filter"}
_SAYS_IT_WAS_CUT = re.compile(r"\bcontinue\b|\bcut (off|short)\b|truncat|token limit", re.I)
_END_SHOWN = 120


class CutOffReply(Rule):
    ID = "cut-off-reply"
    GENERAL_ADVICE = (
        "Raise the model's limit on output tokens, or ask for a shorter answer. "
        "For a filter, reword the request."
    )

    def prepare(self) -> None:
        self._cut_by_run: defaultdict[int, set[Entry]] = defaultdict(set)
        self._cut_by_stream: defaultdict[Stream, set[Entry]] = defaultdict(set)

    def read(self, news: News) -> None:
        concerned: set[Entry] = set()
        for stream, entry in news.messages:
            if entry.cutoff:
                self._cut_by_run[self.runs.opening(entry.began.number)].add(entry)
                self._cut_by_stream[stream].add(entry)
        if not self._cut_by_run:
            return
        for stream, entry in news.messages:
            concerned.update(self._cut_by_stream.get(stream, ()))
            concerned.add(next(self.dialogue.everywhere.before(entry), entry))
            for call in entry.calls:
                for child in call.children:
                    concerned.update(self._cut_by_stream.get(child, ()))
        for child in news.children:
            concerned.update(self._cut_by_stream.get(child, ()))
        for boundary in news.boundaries:
            concerned.update(self._cut_by_run.get(self.runs.opening(boundary.at), ()))
        for entry in concerned:
            if entry.cutoff:
                self.conclude(entry, self._judge(entry, _CUT_BY[entry.cutoff]))

    def _judge(self, entry: Entry, cut_by: str) -> Finding | None:
        stream = self.dialogue.stream_of(entry)
        if stream is None or not self.dialogue.is_live_reply(entry):
            return None
        if entry.removed == "removed" or _is_a_label(entry) or self._is_asked_to_go_on(entry):
            return None
        sequel = self._sequel(stream, entry)
        if sequel is None:
            return None
        agent = self.dialogue.speaker(entry)
        return Finding(
            rule=self.ID,
            agents=(agent,),
            message=f"{agent}'s reply was cut off by {cut_by}, and {sequel} as if it were whole.",
            fix=self.fix,
            stream=stream,
            message_id=entry.id,
            at=entry.began.number,
            evidence=(Evidence.of("It ends", entry.text.tail(_END_SHOWN)),),
            cause=(agent, entry.cutoff),
            explains=(entry, ("cut off", entry)),
        )

    def _is_asked_to_go_on(self, entry: Entry) -> bool:
        following = next(self.dialogue.everywhere.after(entry), None)
        if following is None or following.role == "assistant" or following.is_from_user:
            return False
        return _adds_a_notice(str(following.text), entry)

    def _sequel(self, stream: Stream, entry: Entry) -> str | None:
        """Who took it as whole. Nobody did if its own agent had the next word."""
        at = entry.began.number
        for later in self.dialogue.of(stream).after(entry):
            if later.is_from_user or self.runs.opening(later.began.number) != self.runs.opening(at):
                break
            if later.role == "assistant" and later.author == entry.author:
                return None
            if later.role == "assistant" and not _ran_beside(later, entry):
                return f"{self.dialogue.speaker(later)} went on from it"
        if not isinstance(stream, Child):
            return "the run ended with it" if self.runs.has_succeeded(at) else None
        result = stream.call.result if stream.call else None
        if result and (result.failed or _adds_a_notice(str(result.text), entry)):
            return None
        if stream.status == "error":
            return None
        if stream.call and result:
            return f"{stream.call.request.name} handed it back"
        return "it was handed back" if self.runs.has_succeeded(at) else None


def _is_a_label(entry: Entry) -> bool:
    """A classifier is often given a limit of a token or two, on purpose."""
    text = str(entry.text).strip()
    return entry.cutoff == "limit" and text.isascii() and text.isalnum() and not entry.calls


def _adds_a_notice(text: str, cut: Entry) -> bool:
    return bool(_SAYS_IT_WAS_CUT.search(text.replace(str(cut.text).strip(), "")))


def _ran_beside(later: Entry, entry: Entry) -> bool:
    if later.visit is None or entry.visit is None or later.visit.superstep is None:
        return False
    return later.visit.superstep == entry.visit.superstep
