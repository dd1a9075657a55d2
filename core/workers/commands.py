"""What a cockpit asks of the worker that conducts a thread, and how it hears back."""

from dataclasses import dataclass, field
from typing import NamedTuple

from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.driver import Ability, Answer
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.store.codec import read_fields


@dataclass(frozen=True, slots=True)
class Command:
    do: Ability
    branch: Branch = ROOT
    text: str = ""
    create: bool = False
    answers: dict[str, Answer] = field(default_factory=dict)
    leaves_paused_run: bool = False


class Receipt(NamedTuple):
    """A flag in the journal, stored with the command's first effects so that it is obeyed once."""

    refusal: str | None
    seq: int
    """Events after this one follow from the command."""


def receipt_id(token: str) -> str:
    return f"command/{token}"


def read_command(stored: dict[str, Json]) -> Command:
    return read_fields(Command, stored)
