"""The user's answer to a server's question."""

from dataclasses import dataclass

from agent_cockpit.core import events as ev
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.store.hiding import texts_in
from agent_cockpit.core.store.sealing import Unrestored
from agent_cockpit.core.text.secrets import markers_for


@dataclass(frozen=True, slots=True)
class AnsweredQuestion:
    """This is an answer together with its question, which says how the server wants it put."""

    asked: ev.Asked
    answer: Answer

    def as_event(self) -> ev.Answered:
        return ev.Answered(question_id=self.asked.question_id, answer=self._verdict())

    def refuse_markers(self) -> None:
        """The user edits arguments as they are shown, and no tool may get a marker for a key."""
        if self.answer.args is None:
            return
        shown = markers_for(as_text(self.asked.args))
        shown += [text.marker for text in texts_in(self.asked.args) if isinstance(text, Unrestored)]
        edited = as_text(self.answer.args)
        for marker in shown:
            if marker in edited:
                raise InputError(
                    f"The edited arguments hold {marker} in place of a secret. Type the value "
                    "there, or approve the call as it is."
                )

    def _verdict(self) -> str:
        answer = self.answer
        if not answer.approve:
            return f"denied: {answer.text}" if answer.text else "denied"
        if self.asked.kind == "question":
            return f"answered: {answer.text}"
        if answer.args is not None and answer.args != self.asked.args:
            return "approved with other arguments"
        if answer.text:
            return f"answered in its place: {answer.text}"
        return "approved"
