"""Calls the user's attention to a new question or finding."""

from collections.abc import Callable

from agent_cockpit.app.services import Services
from agent_cockpit.core.analysis.findings.finding import Finding
from agent_cockpit.core.driver import Driver
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Stream

_NEWS_SECONDS = 5
"""A finding whose events are older than this is only being read back."""


class Alerts:
    """Alerts remembers what the user has been told of the live run, and tells nothing twice."""

    def __init__(
        self, app: Services, driver: Driver, live: RunView, clock: Callable[[], float]
    ) -> None:
        self._app = app
        self._driver = driver
        self._live = live
        self._clock = clock
        self._question_ids: set[str] = set()
        self._findings: list[Finding] = []

    def ring_for_new_questions(self) -> None:
        question_ids = set(self._live.pending)
        if question_ids - self._question_ids and self._driver.refusal("answer") is None:
            self._app.bell()
        self._question_ids = question_ids

    def announce_new_finding(self, findings: list[Finding]) -> None:
        if findings is self._findings:
            return
        known = {_topic(finding) for finding in self._findings}
        self._findings = findings
        new = [finding for finding in findings if _topic(finding) not in known]
        age = self._clock() - (self._live.clock.now or 0)
        if new and self._live.running and age < _NEWS_SECONDS:
            self._app.warn(new[0].message, title=new[0].heading)


def _topic(finding: Finding) -> tuple[str, Stream]:
    """One announcement is enough for each rule in each stream."""
    return finding.rule, finding.stream
