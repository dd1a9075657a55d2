"""Addresses of retained agents, such as `chat:trip/planner:flights`."""

from itertools import takewhile
from urllib.parse import unquote

from agent_cockpit.core.branch import Branch, Segment
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.text.display import clean

LONGEST_NAME = 200


def retained(kind: str, name: object) -> Segment:
    """The one place where a name is checked. It is only ever data, never a path."""
    if not (isinstance(name, str) and _is_usable(name)):
        raise InputError(
            f"{name!r} cannot name an agent. Use one line of printable text, "
            f"of at most {LONGEST_NAME} characters."
        )
    return Segment("retained", kind, name)


def _is_usable(name: str) -> bool:
    is_one_clean_line = clean(name) == name and "\n" not in name and "\t" not in name
    return is_one_clean_line and bool(name.strip()) and len(name) <= LONGEST_NAME


def home_of(branch: Branch) -> Branch:
    """The retained agent that this branch is part of; the root if there is none."""
    return tuple(takewhile(lambda segment: segment.kind == "retained", branch))


def is_retained(branch: Branch) -> bool:
    return bool(branch) and branch == home_of(branch)


def address_of(branch: Branch) -> str:
    return "/".join(map(str, branch))


def parse_address(address: str) -> Branch:
    hops = address.split("/")
    if any(":" not in hop or hop.startswith(":") for hop in hops):
        raise InputError(
            f"{address!r} is not an address. Write KIND:NAME for each hop, as in "
            "chat:trip/planner:flights, and a / in a name as %2F."
        )
    return tuple(map(_segment_of, hops))


def _segment_of(hop: str) -> Segment:
    kind, _, name = hop.partition(":")
    return retained(kind, unquote(name, errors="surrogateescape"))
