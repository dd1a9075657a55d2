"""What a tool is given besides its model's arguments."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class ToolContext:
    """A ToolContext goes to a tool's parameter of this type, which no model is told of."""

    agent: str
    """The name of the agent that makes the call."""
    state: Mapping[str, Any]
    """A copy of that agent's state."""
    deps: Any = None
    """The caller's own objects, such as a database. They are never stored."""
