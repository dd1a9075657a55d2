"""A child was still running when the record ended."""

from agent_cockpit.core.analysis.findings.rule import ChildRule
from agent_cockpit.core.view.streams import Child


class LostChild(ChildRule):
    ID = "lost-child"
    GENERAL_ADVICE = (
        "Look for a crash, a timeout or a dropped connection, then resume or repeat the run."
    )

    def fault_of(self, child: Child) -> str | None:
        if child.detail != "lost":
            return None
        return (
            f"{child.name} was still running when the record ended, so nobody here got its result."
        )
