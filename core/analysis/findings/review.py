"""Runs the rules over a view, once or as it grows."""

from agent_cockpit.core.analysis.findings.rule import Finding, News
from agent_cockpit.core.analysis.findings.rules import RULES
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child


class Review:
    """A Review follows one view, and gives the rules only what has changed since it last asked."""

    def __init__(self, view: RunView) -> None:
        self.view = view
        self._start_over()

    def findings(self) -> list[Finding]:
        """The findings as of now. It is the same list object for as long as they stay the same."""
        if self.view.facts.erased_at > self._events_read:
            self._start_over()
        news = self._take_news()
        for rule in self._rules:
            rule.read(news)
        if any(rule.has_changed for rule in self._rules):
            self._relist()
        return self._findings

    def _start_over(self) -> None:
        self._rules = [kind(self.view) for kind in RULES]
        self._events_read = 0
        self._findings: list[Finding] = []

    def _take_news(self) -> News:
        facts = self.view.facts
        news = News(
            occurrences=facts.occurrences.since(self._events_read),
            children=facts.children.since(self._events_read),
            messages=facts.messages.since(self._events_read),
        )
        self._events_read = self.view.clock.count
        return news

    def _relist(self) -> None:
        findings: list[Finding] = []
        for rule in self._rules:
            findings.extend(rule.found.values())
            rule.has_changed = False
        self._findings = sorted(findings, key=_place_in_list)


def findings_of(view: RunView) -> list[Finding]:
    """For a view that is read once. To follow one that still grows, keep a Review."""
    return Review(view).findings()


def _place_in_list(finding: Finding) -> tuple[bool, int]:
    """First what happened, in order. Then how the streams stand, in the order they appeared."""
    if finding.at is not None:
        return False, finding.at
    if isinstance(finding.stream, Child):
        return True, finding.stream.number
    return True, 0
