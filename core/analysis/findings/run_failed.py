"""The last run ended in an error, or at a limit."""

import re

from agent_cockpit.core.analysis.findings.calls import written_out
from agent_cockpit.core.analysis.findings.finding import Evidence, Finding
from agent_cockpit.core.analysis.findings.rule import News, Rule
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.runs import Run
from agent_cockpit.core.view.streams import Child, Visit
from agent_cockpit.core.view.transcript import Entry

# Some agents that reach a limit end well, with a notice in place of their model's answer.
_LIMIT_NOTICE = re.compile(
    r"Sorry, need more steps to process this request\."
    r"|Model call limits exceeded: "
    r"|Agent stopped due to (iteration limit|max iterations)"
)


class RunFailed(Rule):
    ID = "run-failed"
    GENERAL_ADVICE = (
        "Mend the cause, or raise the limit under 'limits', and then go on with cockpit resume."
    )

    def read(self, news: News) -> None:
        finding = self._judge(self.view.runs[-1]) if self.view.runs else None
        self.conclude(self.ID, finding)

    def _judge(self, run: Run) -> Finding | None:
        if run.ended is None or run.outcome not in ("error", "success"):
            return None
        reply = self._last_reply(run, run.ended.number)
        if run.outcome == "error":
            error = run.error or "The source gave no reason."
            return self._finding(run, error, self._failed_visit(run), reply)
        if reply and _LIMIT_NOTICE.match(str(reply.text)):
            return self._finding(run, str(reply.text), None, reply)
        return None

    def _finding(self, run: Run, error: str, visit: Visit | None, reply: Entry | None) -> Finding:
        stream = self.dialogue.stream_of(reply) if reply else None
        if visit and visit.stream is not stream:
            stream = visit.stream
            reply = next(self.dialogue.of(stream).until(self.view.clock.count), None)
        if reply and reply.role != "assistant":
            reply = None
        agents = []
        evidence = []
        if reply:
            agents.append(self.dialogue.speaker(reply))
            for call in reply.calls:
                if call.result is None:
                    evidence.append(Evidence.of("Unfinished call", written_out(call.request)))
        where = f" after {agents[0]} had spoken" if agents else ""
        if visit:
            where = f" in {visit.name}"
            if isinstance(visit.stream, Child) and visit.stream.name != visit.name:
                where += f", within {visit.stream.name}"
            agents.append(visit.name)
        return Finding(
            rule=self.ID,
            agents=tuple(dict.fromkeys(agents)),
            message=f"The run failed{where}: {one_line(error)}",
            fix=self.fix,
            stream=stream or self.view.parent,
            message_id=reply.id if reply else None,
            at=run.ended.number if run.ended else None,
            evidence=tuple(evidence),
            cause=run,
        )

    def _last_reply(self, run: Run, ended_at: int) -> Entry | None:
        opening = self.runs.opening(run.began.number)
        for entry in self.dialogue.everywhere.until(ended_at):
            if entry.began.number < opening or entry.is_from_user:
                break
            if entry.role == "assistant":
                return entry
        return None

    def _failed_visit(self, run: Run) -> Visit | None:
        """The latest to begin of those that raised the run's error, and so the innermost."""
        opening = self.runs.opening(run.began.number)
        for visit in reversed(self.view.visits.all):
            if visit.began.number < opening:
                break
            if visit.status == "failed" and _is_same_error(visit.error, run.error):
                return visit
        return None


def _is_same_error(one: str | None, other: str | None) -> bool:
    if not one or not other:
        return False
    return one in other or other in one
