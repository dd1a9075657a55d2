"""Decides from a provider's finish reason whether its reply is an answer."""

import re

from agent_cockpit.core.errors import AgentError
from agent_cockpit.core.models.base import Listener, ModelReply
from agent_cockpit.core.text.display import one_line

# OpenAI's reasons, and those that TGI, Together, Mistral, Z.ai and gateways use in their place.
_WHOLE = {
    "stop",
    "stop_sequence",
    "eos",
    "eos_token",
    "end_turn",
    "complete",
    "completed",
    "tool_call",
    "tool_calls",
    "tool_use",
    "function_call",
}
_OUT_OF_TOKENS = re.compile("length|max_.*tokens|token_limit|context_window")
# Such as vLLM's `abort` and `repetition`, DeepSeek's `insufficient_system_resource`, Z.ai's
# `sensitive` and `network_error`, and Gemini's `RECITATION` and `MALFORMED_FUNCTION_CALL`.
_BROKEN_OFF = re.compile(
    "abort|cancel|interrupt|preempt|terminat|shutdown|time_?out|time_limit|timed_out|error|fail"
    "|incomplete|truncat|insufficient|overload|exceed|exhaust|repetition|malformed|unexpected"
    "|filter|safety|sensitive|recitation|block|prohibit|spii|guardrail|refus|moderat"
)


def check_ending(reason: str | None, reply: ModelReply, agent: str, listener: Listener) -> None:
    """Raise AgentError if the reply is no answer, and warn if it may be only part of one."""
    if reason is None:
        raise AgentError(
            "The reply ended without a finish reason, so it may be incomplete. "
            "Check the server's log, then resume."
        )
    word = reason.lower()
    if word in _WHOLE:
        return
    shown = one_line(reason, 60)
    lack = _what_is_lacking(reply)
    if _OUT_OF_TOKENS.search(word):
        if lack:
            raise AgentError(
                f"The server's token limit cut the reply off {lack} (finish reason: {shown}). "
                "Raise the server's limit or context size, then resume."
            )
        listener.warn(f"{agent}'s reply was cut short by the server's token limit.")
    elif lack or _BROKEN_OFF.search(word):
        raise AgentError(
            f"The server cut the reply off (finish reason: {shown}), so it is no answer. "
            "Resume to try again."
        )
    else:
        listener.warn(f"{agent}'s reply may be incomplete: its finish reason {shown!r} is unknown.")


def _what_is_lacking(reply: ModelReply) -> str | None:
    """Where a reply that was cut has stopped, if that leaves nothing to use."""
    if reply.tool_calls:
        # A call that was cut just after its name has no arguments yet, and a malformed one none.
        if not reply.tool_calls[-1].args:
            return "in the middle of a tool call"
        return None
    if not reply.text.strip():
        return "before it held any answer"
    return None
