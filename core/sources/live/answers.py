"""The user's answer to a server's question."""

from dataclasses import dataclass

from agent_cockpit.core import events as ev
from agent_cockpit.core.driver import Answer


@dataclass(frozen=True, slots=True)
class GivenAnswer:
    """This is an answer together with its question, which says how the server wants it put."""

    asked: ev.Asked
    answer: Answer

    def as_event(self) -> ev.Answered:
        return ev.Answered(question_id=self.asked.question_id, answer=self._verdict())

    def _verdict(self) -> str:
        answer = self.answer
        if not answer.approve:
            return f"denied: {answer.text}" if answer.text else "denied"
        if self.asked.kind == "question":
            return f"answered: {answer.text}"
        if answer.args is not None:
            return "approved with other arguments"
        return "approved"
