"""Figures for a column. `≥` marks one that lacks a part, and `?` one that is unknown."""

from agent_cockpit.core.analysis.wording import compact, dollars, duration
from agent_cockpit.core.messages import Usage


def token_figure(usage: Usage, count: int) -> str:
    """`count` is one of the usage's own."""
    if usage.if_known() is None:
        return "?"
    return f"≥{compact(count)}" if usage.uncounted else compact(count)


def cost_figure(usage: Usage) -> str:
    if usage.cost is None:
        return "?"
    return f"≥{dollars(usage.cost)}" if usage.unpriced else dollars(usage.cost)


def precise_duration(seconds: float | None) -> str:
    if seconds is not None and seconds < 10:
        return f"{seconds:.1f}s"
    return duration(seconds)
