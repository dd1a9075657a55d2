"""A terminal cockpit for multi-agent runs. The names in `__all__` are the public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["Agent", "CockpitError", "Limits", "Parallel", "Sequence", "Team", "load_team", "run"]

if TYPE_CHECKING:
    from agent_cockpit.api import (
        Agent,
        CockpitError,
        Limits,
        Parallel,
        Sequence,
        Team,
        load_team,
        run,
    )
else:

    def __getattr__(name: str) -> Any:
        # Imported on first use, so that `cockpit replay` does not load the engine.
        if name in __all__:
            return getattr(import_module("agent_cockpit.api"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
