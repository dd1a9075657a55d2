"""Who a typed message is for."""

from agent_cockpit.core.address import address_of, parse_address
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.text.display import clean
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child


def addressee(typed: str, view: RunView, selected: Child | None) -> tuple[Branch, str]:
    """The retained agent or running child that a leading `@` picks, or the root; and the text."""
    if not typed.startswith("@"):
        return ROOT, typed
    name, _, text = typed[1:].partition(" ")
    if not text.strip():
        raise InputError(f"Write your message after @{name}.")
    if ":" in name:
        return parse_address(name), text.strip()
    running = view.children.running
    named = [child for child in running if child.name == name]
    if not named:
        hint = suggest(name, dict.fromkeys(child.name for child in running))
        raise InputError(
            f"No running child is named {name!r}. "
            + (hint or "Give a retained agent's address, or put a space before the @.")
        )
    if len(named) > 1 and selected not in named:
        raise InputError(
            f"{len(named)} running children are named {name!r}. Select the one you mean."
        )
    return (selected if selected and selected in named else named[0]).node.branch, text.strip()


def completion(typed: str, view: RunView) -> str:
    """The rest of the shortest name or address that begins with what follows an `@`."""
    if not typed.startswith("@") or " " in typed:
        return ""
    names = (
        mention(child)
        for child in view.children.all
        if child.kind == "retained" or child.status == "running"
    )
    longer = [name for name in names if name.startswith(typed) and name != typed]
    return clean(min(longer, key=len, default="")[len(typed) :])


def mention(child: Child) -> str:
    return f"@{address_of(child.node.branch) if child.kind == 'retained' else child.name}"
