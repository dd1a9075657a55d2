"""The one list of the rules. A new rule is a file beside this one, and a line here."""

from agent_cockpit.core.analysis.findings.branch_drift import BranchDrift
from agent_cockpit.core.analysis.findings.empty_result import EmptyResult
from agent_cockpit.core.analysis.findings.guessed_attribution import GuessedAttribution
from agent_cockpit.core.analysis.findings.lost_child import LostChild
from agent_cockpit.core.analysis.findings.rule import Rule
from agent_cockpit.core.analysis.findings.unseen_result import UnseenResult

RULES: tuple[type[Rule], ...] = (
    BranchDrift,
    UnseenResult,
    EmptyResult,
    LostChild,
    GuessedAttribution,
)
RULE_IDS = tuple(rule.ID for rule in RULES)
