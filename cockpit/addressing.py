"""Who a typed message is for."""

from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child


def addressee(typed: str, view: RunView, selected: Child | None) -> tuple[Child | None, str]:
    """The running child that a leading `@name` picks, or None for the root, and the message."""
    if not typed.startswith("@"):
        return None, typed
    name, _, text = typed[1:].partition(" ")
    running = [child for child in view.children.all if child.status == "running"]
    named = [child for child in running if child.name == name]
    if not named:
        hint = suggest(name, dict.fromkeys(child.name for child in running))
        raise InputError(
            f"No running child is named {name!r}. "
            + (hint or "To send this to the team, put a space before the @.")
        )
    if len(named) > 1 and selected not in named:
        raise InputError(
            f"{len(named)} running children are named {name!r}. Select the one you mean."
        )
    if not text.strip():
        raise InputError(f"Write your message after @{name}.")
    return selected if selected in named else named[0], text.strip()
