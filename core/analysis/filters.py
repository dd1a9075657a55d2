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
    """The next one that some child passes. After the last comes `all` again."""
    names = list(FILTERS)
    for name in names[names.index(current) + 1 :]:
        passes = FILTERS[name]
        if any(passes(child, now) for child in children):
            return name
    return "all"
