"""An agent ran after a fan-out, and its request lacks the answer of an arm."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from agent_cockpit.core.analysis.findings.answers import Answer, Answers
from agent_cockpit.core.analysis.findings.branch_drift import BranchDrift
from agent_cockpit.core.analysis.findings.finding import MOST_NAMED, Evidence, Finding, listed
from agent_cockpit.core.analysis.findings.quoting import quotes, squeezed
from agent_cockpit.core.analysis.findings.rule import News, Rule
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.view.facts import RequestAfterFanOut, RequestMade, RunBoundary
from agent_cockpit.core.view.requests import Request, Sent
from agent_cockpit.core.view.streams import Write


@dataclass(slots=True)
class _Gap:
    """The answers that a request lacked, and that have not arrived in some other way since."""

    request: Request
    at: int
    missed: list[Answer]
    has_drifted: bool = False
    is_due: bool = True
    """In a graph any later node may yet read the state, so a gap there waits for the run's end."""


class UnseenResult(Rule):
    ID = "unseen-result"
    GENERAL_ADVICE = "Give each arm an 'output', and name those keys in the instruction."

    def prepare(self) -> None:
        self._answers = Answers(self.view, self.runs)
        self._gaps: defaultdict[int, dict[Hashable, _Gap]] = defaultdict(dict)
        """By run."""
        self._worked_out: set[int] = set()
        """When the requests were made that have been judged before they were exact."""

    def read(self, news: News) -> None:
        for visit in news.visits:
            self._answers.take_visit(visit)
        for occurrence in news.occurrences:
            if isinstance(occurrence, RequestAfterFanOut):
                self._read_fan_out(occurrence)
            elif isinstance(occurrence, RequestMade) and occurrence.request.is_exact:
                self._read_request(occurrence)
            elif isinstance(occurrence, Write):
                self._read_write(occurrence)
            elif isinstance(occurrence, RunBoundary) and occurrence.is_end:
                self._read_end(occurrence)

    def _read_fan_out(self, after: RequestAfterFanOut) -> None:
        request = after.request
        if request.call.basis == "input":
            return  # Code may have put the answers into that input, and no trace shows that.
        if not request.is_exact:
            self._worked_out.add(after.at)
        answers = []
        for given in after.answers:
            # Without a join, the code that started the arms has read them.
            is_owed = given.was_joined or after.at in self._worked_out
            if is_owed and given.arm is not request.stream:
                answers.append(self._answers.of_arm(given))
        if not request.is_exact:
            # Its instruction is not known, and may hold whatever is in the state.
            answers = [answer for answer in answers if answer.write is None]
        missed = self._lacking(answers, request, request.sent())
        self._update(after.at, _Gap(request, after.at, missed, after.has_drifted))

    def _read_request(self, made: RequestMade) -> None:
        request = made.request
        for subject, gap in self._gaps_before(request.made_at):
            may_arrive = gap.missed
            if gap.is_due and request.call.author != gap.request.call.author:
                may_arrive = [answer for answer in gap.missed if answer.write]
            arrived = set(may_arrive) - set(self._lacking(may_arrive, request, request.added))
            gap.missed = [answer for answer in gap.missed if answer not in arrived]
            self._update(subject, gap)
        answers = self._answers.of_step_before(made)
        if answers:
            missed = self._lacking(answers, request, request.sent())
            self._update(made, _Gap(request, made.at, missed, is_due=False))

    def _read_write(self, write: Write) -> None:
        self._answers.take_write(write)
        for _, gap in self._gaps_before(write.at):
            # A subgraph writes back even the keys that it has left alone.
            is_echo = any(each.write and each.write.key == write.key for each in gap.missed)
            if not gap.is_due and not is_echo:
                gap.missed = _not_in(as_text(write.value), gap.missed)

    def _read_end(self, end: RunBoundary) -> None:
        for subject, gap in self._gaps_before(end.at):
            if gap.is_due or end.run.outcome != "success":
                continue
            for entry in self.dialogue.everywhere.since(gap.at):
                if entry.began.number > end.at:
                    break
                if self.dialogue.is_live_reply(entry):
                    gap.missed = _not_in(str(entry.text), gap.missed)
            gap.is_due = True
            self._update(subject, gap)

    def _gaps_before(self, at: int) -> list[tuple[Hashable, _Gap]]:
        gaps = self._gaps[self.runs.opening(at)]
        return [(subject, gap) for subject, gap in gaps.items() if gap.request.made_at < at]

    def _lacking(
        self, answers: list[Answer], request: Request, sent: Iterable[Sent]
    ) -> list[Answer]:
        messages = {each if isinstance(each, str) else each.id: each for each in sent}
        answers = [answer for answer in answers if answer.message_id not in messages]
        if not answers:
            return []
        texts = [request.instruction or ""]
        if request.is_exact:
            texts.extend(self._text_of(message) for message in messages.values())
        return _not_in("\n".join(texts), answers)

    def _text_of(self, sent: Sent) -> str:
        if not isinstance(sent, str):
            return sent.text
        message = self.dialogue.find(sent) or self.view.requests.published.get(sent)
        return str(message.text) if message else ""

    def _update(self, subject: Hashable, gap: _Gap) -> None:
        gaps = self._gaps[self.runs.opening(gap.at)]
        gaps.pop(subject, None)
        if gap.missed:
            gaps[subject] = gap
        self.conclude(subject, self._finding(gap) if gap.missed and gap.is_due else None)

    def _finding(self, gap: _Gap) -> Finding:
        request = gap.request
        agent = request.call.author or "an agent"
        authors = list(dict.fromkeys(answer.author for answer in gap.missed))
        fix = self.fix
        if gap.has_drifted:
            fix = f"Its branch has drifted. {BranchDrift.advice(self.view)}"
        return Finding(
            rule=self.ID,
            agents=(agent, *authors),
            message=(
                f"{agent} ran after a fan-out, and its history lacks the answer of "
                f"{listed(authors)}. Its reply may leave that work out."
            ),
            fix=fix,
            stream=request.stream,
            message_id=request.call.message_id,
            at=gap.at,
            evidence=tuple(_evidence(answer) for answer in gap.missed[:MOST_NAMED]),
            cause=(request.stream, agent),
            follows_from=tuple(answer.write for answer in gap.missed if answer.write),
        )


def _not_in(text: str, answers: list[Answer]) -> list[Answer]:
    haystack = squeezed(text)
    return [answer for answer in answers if not quotes(haystack, answer.pieces)]


def _evidence(answer: Answer) -> Evidence:
    where = f", in {answer.write.key}" if answer.write else ""
    return Evidence.of(f"Unseen, from {answer.author}{where}", answer.text)
