"""Runs the rules over a view, once or as it grows."""

from collections.abc import Collection, Hashable
from typing import NamedTuple

from agent_cockpit.core.analysis.findings.dialogue import Dialogue
from agent_cockpit.core.analysis.findings.finding import Finding
from agent_cockpit.core.analysis.findings.rule import News
from agent_cockpit.core.analysis.findings.rules import RULES
from agent_cockpit.core.analysis.findings.runs import Runs
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child


class Review:
    """A Review follows one view, and gives the rules only what has changed since it last asked."""

    def __init__(self, view: RunView, ignored: Collection[str] = ()) -> None:
        self.view = view
        self._kinds = [kind for kind in RULES if kind.ID not in ignored]
        self._start_over()

    def findings(self) -> list[Finding]:
        """The findings as of now. It is the same list object for as long as they stay the same."""
        is_erased = self.view.facts.erased_at > self._events_read
        if is_erased or self.view.advice != self._advice:
            self._start_over()
        news = self._take_news()
        if not news:
            return self._findings
        for rule in self._rules:
            rule.read(news)
        if any(rule.has_changed for rule in self._rules):
            self._relist()
        return self._findings

    def _start_over(self) -> None:
        self._dialogue = Dialogue()
        runs = Runs(self.view)
        self._rules = [kind(self.view, self._dialogue, runs) for kind in self._kinds]
        self._advice = dict(self.view.advice)
        self._events_read = 0
        self._findings: list[Finding] = []

    def _take_news(self) -> News:
        facts = self.view.facts
        children = facts.children.since(self._events_read)
        news = News(
            occurrences=facts.occurrences.since(self._events_read),
            children=children,
            messages=self._dialogue.take_in(facts.messages.since(self._events_read), children),
            visits=facts.visits.since(self._events_read),
        )
        self._events_read = self.view.clock.count
        return news

    def _relist(self) -> None:
        findings: list[Finding] = []
        for rule in self._rules:
            findings.extend(rule.found.values())
            rule.has_changed = False
        findings.sort(key=_place_in_list)
        findings = _one_for_each_cause(findings)
        if findings != self._findings:
            self._findings = findings


def findings_of(view: RunView, ignored: Collection[str] = ()) -> list[Finding]:
    """For a view that is read once. To follow one that still grows, keep a Review."""
    return Review(view, ignored).findings()


def _one_for_each_cause(findings: list[Finding]) -> list[Finding]:
    explained: set[Hashable] = set()
    for finding in findings:
        explained.update(finding.explains)
    firsts: dict[Hashable, Finding] = {}
    for finding in findings:
        if explained.isdisjoint(finding.follows_from):
            firsts.setdefault((finding.rule, finding.cause), finding)
    return list(firsts.values())


class _Place(NamedTuple):
    """Errors come first. Then what happened, in order, and then how the streams stand."""

    is_warning: bool
    has_no_moment: bool
    at: int
    stream_number: int
    message: str
    message_id: str


def _place_in_list(finding: Finding) -> _Place:
    return _Place(
        is_warning=finding.severity == "warning",
        has_no_moment=finding.at is None,
        at=finding.at or 0,
        stream_number=finding.stream.number if isinstance(finding.stream, Child) else 0,
        message=finding.message,
        message_id=finding.message_id or "",
    )
