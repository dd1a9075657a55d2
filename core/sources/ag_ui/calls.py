"""The tool calls of a thread. An id may come back, for the same call or for another."""

from collections.abc import Iterable
from dataclasses import dataclass

from agent_cockpit.core.branch import Branch
from agent_cockpit.core.messages import Message, ToolCall


@dataclass(slots=True)
class KnownCall:
    """This is a call whose arguments have ended."""

    call: ToolCall
    branch: Branch
    message_id: str
    """Of the message that holds it."""
    arguments: str | None = None
    """As they streamed. None once its run has ended, as nothing can then be added to them."""
    result_id: str | None = None
    results_before: int = 0
    """How many of the parent's calls had been answered when it was made."""

    def is_resent_by(self, call: ToolCall, parent_id: str) -> bool:
        """A resumed run sends a waiting call again, and may name another parent for it."""
        if parent_id in ("", self.message_id):
            return self.arguments is None or self.call == call
        return self.arguments is None and self.call == call

    def is_reopened_by(self, parent_id: str) -> bool:
        """Whether its arguments go on. Those that are whole already cannot."""
        is_unfinished = self.arguments == "" or self.call.malformed is not None
        return self.arguments is not None and is_unfinished and parent_id in ("", self.message_id)


class Calls:
    """This keeps the latest call with each id."""

    def __init__(self) -> None:
        self._latest: dict[str, KnownCall] = {}
        self._of_this_run: list[KnownCall] = []
        self._results = 0
        """How many of the parent's calls have been answered."""
        self._results_at_last_reply = 0

    def get(self, id: str | None) -> KnownCall | None:
        return self._latest.get(id or "")

    def waiting(self, id: str, name: str) -> KnownCall | None:
        """The call with this id and tool that has no result. Only that one can come again."""
        known = self._latest.get(id)
        if known and known.result_id is None and known.call.name == name:
            return known
        return None

    def parent_spoke(self) -> None:
        self._results_at_last_reply = self._results

    def add(self, known: KnownCall) -> None:
        known.results_before = self._results
        self._latest[known.call.id] = known
        self._of_this_run.append(known)

    def learn(self, messages: Iterable[Message], branch: Branch) -> None:
        """From whole messages, in order."""
        for message in messages:
            for call in message.tool_calls:
                known = self._latest.get(call.id)
                if known is None or known.message_id != message.id:
                    self._latest[call.id] = KnownCall(call, branch, message.id)
            if answered := self.get(message.tool_call_id):
                if answered.result_id is None and not answered.branch:
                    self._results += 1
                answered.result_id = message.id

    def left_waiting(self) -> list[KnownCall]:
        """This run's calls with no result, but for those that the parent went on without."""
        waiting = {}
        for made in self._of_this_run:
            known = self._latest[made.call.id]
            was_passed_over = self._results_at_last_reply > made.results_before
            if known.result_id is None and not known.branch and not was_passed_over:
                waiting[known.call.id] = known
        return list(waiting.values())

    def end_run(self) -> None:
        for known in self._of_this_run:
            known.arguments = None
        self._of_this_run = []
