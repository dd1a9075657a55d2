"""A child ended well, and handed back nothing."""

from collections.abc import Hashable

from agent_cockpit.core.analysis.findings.rule import ChildRule
from agent_cockpit.core.view.streams import Child


class EmptyResult(ChildRule):
    ID = "empty-result"
    GENERAL_ADVICE = (
        "Look for a swallowed provider error or a token limit, or tell it to end with a reply."
    )

    def fault_of(self, child: Child) -> str | None:
        if child.status != "complete" or not _handed_back_nothing(child):
            return None
        return f"{child.name} ended well but handed back nothing, and its parent went on without."

    def follows_from(self, child: Child) -> tuple[Hashable, ...]:
        """Its last reply may be blank because it was cut off, or held only a broken call."""
        return (child.transcript.last_reply,)


def _handed_back_nothing(child: Child) -> bool:
    """True only where the source shows what came back."""
    if child.result.strip():
        return False
    if child.call and child.call.result:
        return not str(child.call.result.text).strip()
    reply = child.transcript.last_reply
    if reply is None or reply.calls:
        return False
    return not str(reply.text).strip()
