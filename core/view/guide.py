"""A guide leads a newcomer through a run: from a finding, by way of a fork, to the comparison."""

from dataclasses import dataclass

from agent_cockpit.core.view.run_view import RunView


@dataclass(frozen=True, slots=True, kw_only=True)
class Guide:
    """What to say at each step. A key stands between backticks."""

    while_running: str
    on_finding: str
    after_evidence: str
    in_fork: str

    def step(self, view: RunView, *, has_findings: bool, has_seen_findings: bool) -> str:
        if view.fork.origin is not None:
            return self.in_fork
        if view.running or not has_findings:
            return self.while_running
        if has_seen_findings:
            return self.after_evidence
        return self.on_finding
