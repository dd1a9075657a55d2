"""Narrows the list of children by status."""

from collections.abc import Callable

from agent_cockpit.core.view.streams import Child

FILTERS: dict[str, Callable[[Child, float], bool]] = {
    "all": lambda child, now: True,
    "running": lambda child, now: child.status == "running",
    "quiet": Child.is_quiet,
    "waiting": lambda child, now: child.detail == "waiting",
    "error": lambda child, now: child.status == "error",
    "complete": lambda child, now: child.status == "complete",
}


def next_filter(current: str, children: list[Child], now: float) -> str:
    """The next one that some child passes."""
    names = list(FILTERS)
    later = names[names.index(current) + 1 :]
    return next((name for name in later if any(FILTERS[name](c, now) for c in children)), "all")
