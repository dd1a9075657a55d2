"""Caps that stop a team which runs away, and what each says when it does."""

from pydantic import Field
from pydantic.dataclasses import dataclass

from agent_cockpit.core.errors import AgentError
from agent_cockpit.core.messages import Usage


@dataclass(frozen=True, kw_only=True, config={"extra": "forbid"})
class Limits:
    """Caps that stop a team which runs away."""

    model_calls: int = Field(default=16, ge=1, description="Model calls in flight at once.")
    tool_calls: int = Field(default=16, ge=1, description="Tools running at once on one worker.")
    steps: int = Field(default=50, ge=1, description="Model calls by an agent; visits to a node.")
    depth: int = Field(default=32, ge=1, description="Delegates, transfers and dynamic nodes deep.")
    children: int = Field(default=1000, ge=1, description="Children that a run may start.")
    tool_seconds: float = Field(default=300, gt=0, description="The time that one tool may take.")
    tool_output: int = Field(default=2_000_000, ge=1, description="Characters in a tool's result.")
    tokens: int | None = Field(default=None, ge=1, description="Tokens in a run.")
    cost: float | None = Field(default=None, gt=0, description="US dollars in a run.")


class LimitError(AgentError):
    """A limit has stopped an agent. Nothing is built on that, and the run is no success."""


def too_deep(limits: Limits, name: str) -> str:
    return (
        f"{name!r} was not started: agents are {limits.depth} deep (limits.depth). "
        "Raise it, then resume."
    )


def too_many(limits: Limits, name: str) -> str:
    return (
        f"{name!r} was not started: this run has had {limits.children} children "
        "(limits.children). Raise it, then resume."
    )


def check_spending(limits: Limits, spent: Usage, name: str) -> None:
    """Raise LimitError if this agent may not start a model call."""
    reason = _overspent(limits, spent)
    if reason:
        raise LimitError(f"{name!r} was stopped: {reason}. Raise it, then resume.")


def _overspent(limits: Limits, spent: Usage) -> str | None:
    if limits.tokens is not None and spent.total_tokens >= limits.tokens:
        used = f"{spent.total_tokens:,} tokens"
        return f"the run has used {used}, and limits.tokens is {limits.tokens:,}"
    if limits.cost is not None and (spent.cost or 0) >= limits.cost:
        return f"the run has cost ${spent.cost:.4f}, and limits.cost is {limits.cost:g}"
    return None
