"""What the user wants sent with the runs of an attached thread."""

from dataclasses import dataclass
from typing import Literal

from agent_cockpit.core.formats.json import Json

Part = Literal["input", "context", "config", "state"]
"""A part of a request that the user may give as JSON. Each has a flag of its name."""


@dataclass(frozen=True, slots=True, kw_only=True)
class RunOptions:
    """These go with each run that Cockpit starts. A part that was not given is None."""

    context: Json = None
    config: Json = None
    state: Json = None
    """It goes with the first run only, as later ones would undo what that run wrote."""
    wants_requests: bool = True
    """Whether to ask the server for the exact requests of its models."""

    def given(self) -> dict[Part, Json]:
        parts: dict[Part, Json] = {
            "context": self.context,
            "config": self.config,
            "state": self.state,
        }
        return {part: value for part, value in parts.items() if value is not None}
