"""An agent ran on another's branch, or its replies were put there."""

from agent_cockpit.core.analysis.findings.finding import Finding
from agent_cockpit.core.analysis.findings.rule import News, Rule
from agent_cockpit.core.view.facts import Drift


class BranchDrift(Rule):
    ID = "branch-drift"
    GENERAL_ADVICE = "This is a bug in the framework that ran the team. Upgrade it."

    def read(self, news: News) -> None:
        for occurrence in news.occurrences:
            if isinstance(occurrence, Drift):
                self._judge(occurrence)

    def _judge(self, drift: Drift) -> None:
        author = drift.event.author or "an agent"
        cause = (drift.stream, author)
        if cause in self.found:
            return
        finding = Finding(
            rule=self.ID,
            agents=(author, drift.holder),
            message=_message(author, drift),
            fix=self.fix,
            stream=drift.stream,
            message_id=drift.event.message_id,
            at=drift.at,
            cause=cause,
        )
        self.conclude(cause, finding)


def _message(author: str, drift: Drift) -> str:
    if drift.event.stamp_only:
        return (
            f"{author}'s replies were put on {drift.holder}'s branch. "
            f"In later turns the agents beside {drift.holder} will not see them."
        )
    return (
        f"{author} ran on {drift.holder}'s branch, which belongs to an earlier node. "
        "It cannot see the branches beside that one, and they cannot see its reply."
    )
