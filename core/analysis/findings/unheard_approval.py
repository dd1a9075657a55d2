"""A child asked for an approval, and ended as if it were done. Its parent never heard of it."""

from agent_cockpit.core.analysis.findings.rule import ChildRule
from agent_cockpit.core.view.streams import Child


class UnheardApproval(ChildRule):
    ID = "unheard-approval"
    GENERAL_ADVICE = "Ask for the approval in the parent, or pause the parent while a child waits."

    def fault_of(self, child: Child) -> str | None:
        reply = child.transcript.last_reply
        handed_back = child.call.result if child.call else None
        if child.status != "complete" or reply is None or handed_back is None:
            return None
        if self.runs.part_at(reply.began.number) is not self.runs.part_at(handed_back.began.number):
            return None  # The run did pause.
        for call in reply.calls:
            if call.was_asked and call.result is None and call.error is None:
                return (
                    f"{child.name} asked for approval to run {call.request.name}, and ended "
                    "without an answer. The tool never ran, and its parent went on as if the "
                    "work were done."
                )
        return None
