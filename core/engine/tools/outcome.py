"""How a call of a tool or a function ended: what it returned, or why it failed."""

import traceback
from dataclasses import asdict, dataclass
from types import FrameType

from agent_cockpit.core.errors import describe
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Attachment
from agent_cockpit.core.text.secrets import without_any_credentials

LONGEST_TRACEBACK = 20_000
_MACHINERY = ("agent_cockpit.core.", "asyncio.")


@dataclass(frozen=True, slots=True)
class Returned:
    value: Json
    hidden: tuple[str, ...] | None = None
    """The markers in it that stand for secrets. None if it holds nothing like a marker."""
    attachments: tuple[Attachment, ...] = ()


@dataclass(frozen=True, slots=True)
class Failed:
    error: str
    """What a model may be told."""
    traceback: str = ""
    """Where the user's code raised. It is for the user alone."""
    hidden: tuple[str, ...] | None = None
    """As for `Returned`."""


Outcome = Returned | Failed


def outcome_to_json(outcome: Outcome, value_key: str = "value") -> dict[str, Json]:
    """As journals and workers' databases hold it, so these keys must never change."""
    stored: dict[str, Json] = {}
    if isinstance(outcome, Returned):
        stored[value_key] = outcome.value
        if outcome.attachments:
            stored["attachments"] = [asdict(file) for file in outcome.attachments]
    else:
        stored["error"] = outcome.error
        if outcome.traceback:
            stored["traceback"] = outcome.traceback
    if outcome.hidden is not None:
        stored["hidden"] = list(outcome.hidden)
    return stored


def outcome_from_json(stored: dict[str, Json], value_key: str = "value") -> Outcome:
    hidden = None
    if "hidden" in stored:
        hidden = tuple(stored["hidden"])
    if value_key in stored:
        files = tuple(Attachment(**file) for file in stored.get("attachments", ()))
        return Returned(stored[value_key], hidden, files)
    return Failed(stored["error"], stored.get("traceback", ""), hidden)


def failure_of(error: BaseException) -> Failed:
    return Failed(describe(error), user_traceback(error))


def user_traceback(error: BaseException) -> str:
    """The traceback from the user's first frame on, with no local variables and no keys.

    It is empty if the error never passed through code of theirs.
    """
    first = error.__traceback__
    while first is not None and _is_machinery(first.tb_frame):
        first = first.tb_next
    if first is None:
        if error.__cause__ is None:
            return ""
        return user_traceback(error.__cause__)

    lines = traceback.format_exception(type(error), error, first)
    text = without_any_credentials("".join(lines))
    if len(text) <= LONGEST_TRACEBACK:
        return text
    half = LONGEST_TRACEBACK // 2
    return f"{text[:half]}\n[The middle is cut.]\n{text[-half:]}"


def _is_machinery(frame: FrameType) -> bool:
    module = str(frame.f_globals.get("__name__"))
    return module.startswith(_MACHINERY)
