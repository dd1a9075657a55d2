"""What lasts from one run of a fork to the next, until it has been through its origin's."""

from agent_cockpit.core.engine.running.reuse.matching import Matcher
from agent_cockpit.core.engine.running.reuse.plan import ForkPlan, Lineage


class OpenFork:
    """An OpenFork is the plan of a fork that this process drives, and how far it has come."""

    def __init__(self, lineage: Lineage, plan: ForkPlan) -> None:
        self.lineage = lineage
        self.plan = plan
        self.matcher = Matcher(plan.calls)
        self.unmade_edits = dict.fromkeys(plan.edited_ids)
        """By the id of the origin's message."""
