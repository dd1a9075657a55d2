"""A child ended, and only a guess says which of several calls started it."""

from agent_cockpit.core.analysis.findings.rule import ChildRule
from agent_cockpit.core.view.streams import Child


class GuessedAttribution(ChildRule):
    ID = "guessed-attribution"
    GENERAL_ADVICE = (
        "Have the server say which call starts each child, or use cockpit attach, which asks it to."
    )

    def fault_of(self, child: Child) -> str | None:
        if child.status == "running" or not child.is_guess:
            return None
        if child.call is None or len(child.call.entry.calls) < 2:
            return None  # A guess among one call can do no harm.
        return (
            f"{child.name} is tied to the call {child.call_id} by a guess. "
            "Its work may be shown under one of the calls made beside that one."
        )
