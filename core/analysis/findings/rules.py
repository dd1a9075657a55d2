"""The one list of the rules. A new rule is a file beside this one, and a line here."""

from agent_cockpit.core.analysis.findings.branch_drift import BranchDrift
from agent_cockpit.core.analysis.findings.call_as_text import CallAsText
from agent_cockpit.core.analysis.findings.cut_off_reply import CutOffReply
from agent_cockpit.core.analysis.findings.empty_result import EmptyResult
from agent_cockpit.core.analysis.findings.guessed_attribution import GuessedAttribution
from agent_cockpit.core.analysis.findings.handoff_loop import HandoffLoop
from agent_cockpit.core.analysis.findings.history_lost import HistoryLost
from agent_cockpit.core.analysis.findings.ignored_failure import IgnoredFailure
from agent_cockpit.core.analysis.findings.lost_child import LostChild
from agent_cockpit.core.analysis.findings.lost_update import LostUpdate
from agent_cockpit.core.analysis.findings.repeated_call import RepeatedCall
from agent_cockpit.core.analysis.findings.rerun_after_resume import RerunAfterResume
from agent_cockpit.core.analysis.findings.rule import Rule
from agent_cockpit.core.analysis.findings.run_failed import RunFailed
from agent_cockpit.core.analysis.findings.stale_answer import StaleAnswer
from agent_cockpit.core.analysis.findings.unanswered_call import UnansweredCall
from agent_cockpit.core.analysis.findings.unfilled_placeholder import UnfilledPlaceholder
from agent_cockpit.core.analysis.findings.unheard_approval import UnheardApproval
from agent_cockpit.core.analysis.findings.unseen_result import UnseenResult

RULES: tuple[type[Rule], ...] = (
    RunFailed,
    LostUpdate,
    RepeatedCall,
    HandoffLoop,
    UnansweredCall,
    CutOffReply,
    RerunAfterResume,
    UnseenResult,
    BranchDrift,
    EmptyResult,
    LostChild,
    GuessedAttribution,
    UnheardApproval,
    StaleAnswer,
    IgnoredFailure,
    HistoryLost,
    UnfilledPlaceholder,
    CallAsText,
)
RULE_IDS = tuple(rule.ID for rule in RULES)
