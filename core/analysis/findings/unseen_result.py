"""An agent ran after a fan-out, and its request lacks the answer of an arm."""

from agent_cockpit.core.analysis.findings.branch_drift import BranchDrift
from agent_cockpit.core.analysis.findings.rule import Finding, News, Rule
from agent_cockpit.core.view.facts import RequestAfterFanOut

_MOST_NAMED = 5


class UnseenResult(Rule):
    ID = "unseen-result"
    GENERAL_ADVICE = "Have each arm write its answer to a state key."

    def read(self, news: News) -> None:
        for occurrence in news.occurrences:
            if isinstance(occurrence, RequestAfterFanOut):
                self._judge(occurrence)

    def _judge(self, after: RequestAfterFanOut) -> None:
        agent = after.request.call.author or "an agent"
        cause = (after.stream, agent)
        if cause in self.found:
            return
        missed = _arms_missed(after)
        if not missed:
            return
        finding = Finding(
            rule=self.ID,
            agents=(agent, *missed),
            message=(
                f"{agent} ran after a fan-out, and its history lacks the answer of "
                f"{_listed(missed)}. Its reply may leave that work out."
            ),
            fix=self._fix(after, agent),
            stream=after.stream,
            message_id=after.request.call.message_id,
            at=after.at,
        )
        self.raise_finding(cause, finding)

    def _fix(self, after: RequestAfterFanOut, agent: str) -> str:
        if after.has_drifted:
            return f"Its branch has drifted. {BranchDrift.advice(self.view)}"
        by_state = f"Pass the answers to {agent} through the state, named in its instruction."
        if after.request.is_exact:
            return by_state
        return f"{self.advice(self.view)} {by_state}"


def _arms_missed(after: RequestAfterFanOut) -> list[str]:
    request = after.request
    if request.call.basis == "input":
        return []  # Code may have put the answers into that input, and no trace shows that.
    seen = set(request.saw())
    instruction = request.instruction or ""
    missed = []
    for answer in after.answers:
        if request.is_exact and not answer.was_joined:
            continue  # The code that started those arms has read them.
        if answer.arm is request.stream:
            continue
        if answer.message_id not in seen and answer.text not in instruction:
            missed.append(answer.arm.name)
    return missed


def _listed(names: list[str]) -> str:
    named = ", ".join(names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        return f"{named} and {len(names) - _MOST_NAMED} more"
    return named
