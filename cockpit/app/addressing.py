"""Who a typed message is for."""

from dataclasses import dataclass

from agent_cockpit.core.address import address_of, parse_address
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.text.display import clean
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child


@dataclass(frozen=True, slots=True)
class Addressed:
    branch: Branch
    text: str


def address_message(typed: str, view: RunView, selected: Child | None) -> Addressed:
    """A leading `@` picks a retained agent or a running child. All else is for the root."""
    if not typed.startswith("@"):
        return Addressed(ROOT, typed)
    name, _, rest = typed.removeprefix("@").partition(" ")
    text = rest.strip()
    if not text:
        raise InputError(f"Write your message after @{name}.")
    if ":" in name:
        return Addressed(parse_address(name), text)
    child = _running_child(name, view, selected)
    return Addressed(child.node.branch, text)


def _running_child(name: str, view: RunView, selected: Child | None) -> Child:
    running = view.children.running
    named = [child for child in running if child.name == name]
    if len(named) == 1:
        return named[0]
    if selected is not None and selected in named:
        return selected
    if named:
        raise InputError(
            f"{len(named)} running children are named {name!r}. Select the one you mean."
        )
    advice = suggest(name, dict.fromkeys(child.name for child in running))
    if not advice:
        advice = "Give a retained agent's address, or put a space before the @."
    raise InputError(f"No running child is named {name!r}. {advice}")


def completion(typed: str, view: RunView) -> str:
    """The rest of the shortest name or address that begins with what follows an `@`."""
    if not typed.startswith("@") or " " in typed:
        return ""
    mentions = [mention(child) for child in view.children.all if _can_be_spoken_to(child)]
    longer = [each for each in mentions if each.startswith(typed) and each != typed]
    shortest = min(longer, key=len, default="")
    return clean(shortest.removeprefix(typed))


def _can_be_spoken_to(child: Child) -> bool:
    return child.kind == "retained" or child.status == "running"


def mention(child: Child) -> str:
    if child.kind == "retained":
        return f"@{address_of(child.node.branch)}"
    return f"@{child.name}"
