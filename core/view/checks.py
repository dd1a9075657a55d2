"""The former names of what is now in analysis/findings."""

from typing import Literal

from agent_cockpit.core.analysis.findings.rule import Finding

__all__ = ["Finding", "Rule"]
Rule = Literal["branch-drift", "unseen-result", "empty-result", "lost-child", "guessed-attribution"]
