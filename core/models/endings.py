"""Decides from a provider's finish reason whether its reply is an answer."""

import re
from dataclasses import replace

from agent_cockpit.core.models.base import ContextOverflowError, Listener, ModelReply, NoAnswerError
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


def as_answer(reason: str | None, reply: ModelReply, agent: str, listener: Listener) -> ModelReply:
    """The reply, marked if it was cut. Raises NoAnswerError if there is nothing to use in it."""
    if reason is None:
        raise NoAnswerError(
            "The reply ended without a finish reason, so it may be incomplete. "
            "Check the server's log, then resume.",
            reply.usage,
        )
    word = reason.lower()
    if word in _WHOLE:
        return reply
    shown = one_line(reason, 60)
    lack = _what_is_lacking(reply)
    if lack and "context_window" in word:
        overflow = ContextOverflowError(f"The model's context was full {lack} ({shown}).")
        overflow.usage = reply.usage
        raise overflow
    if _OUT_OF_TOKENS.search(word):
        if lack:
            raise NoAnswerError(
                f"The server's token limit cut the reply off {lack} (finish reason: {shown}). "
                "Raise max_tokens, or the server's limit or context size, then resume.",
                reply.usage,
            )
        listener.warn(f"{agent}'s reply was cut short by the server's token limit.")
        return replace(reply, cutoff="limit")
    if lack or _BROKEN_OFF.search(word):
        raise NoAnswerError(
            f"The server cut the reply off (finish reason: {shown}), so it is no answer. "
            "Resume to try again.",
            reply.usage,
        )
    listener.warn(f"{agent}'s reply may be incomplete: its finish reason {shown!r} is unknown.")
    return reply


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
