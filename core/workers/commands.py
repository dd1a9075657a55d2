"""What a cockpit asks of the worker that conducts a thread, and how it hears back."""

from dataclasses import dataclass, field
from typing import NamedTuple

from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.driver import Ability, Answer
from agent_cockpit.core.engine.step_ids import StepId
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Attachment
from agent_cockpit.core.store.journal import Thread
from agent_cockpit.core.workers.journal import PostgresJournal


@dataclass(frozen=True, slots=True)
class Command:
    """A Command is one call of the Driver, as the inbox holds it."""

    do: Ability
    branch: Branch = ROOT
    text: str = ""
    create: bool = False
    answers: dict[str, Answer] = field(default_factory=dict)
    leaves_paused_run: bool = False
    attachments: tuple[Attachment, ...] = ()
    state: dict[str, Json] | None = None
    allowed: tuple[str, ...] = ()
    """The tools that need no approval in the run that this begins or resumes."""


class Receipt(NamedTuple):
    """A flag in the journal, stored with the command's first effects so that it is obeyed once."""

    refusal: str | None
    seq: int
    """Events after this one follow from the command."""


def find_receipt(journal: PostgresJournal, thread: Thread, token: str) -> Receipt | None:
    """None until the command in the letter with this token has been obeyed or refused."""
    record = journal.step(thread, StepId.receipt(token))
    if record is None:
        return None
    return Receipt(*record.result)
