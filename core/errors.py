"""Errors that are shown to the user as they are, split by whose fault they are."""

import re
import traceback
from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches

from agent_cockpit.core.text.secrets import without_any_credentials

_MOST_CHOICES = 12
_LEAST_LIKENESS = 0.75
_PART = re.compile(r"[^\W_]+")


class CockpitError(Exception):
    """Something the user can mend. The message names the cause and the fix."""


class InputError(CockpitError):
    """A wrong team, flag, file or thread name."""


class JournalError(CockpitError):
    """The journal cannot be read or written."""


class MismatchError(InputError):
    """The team has changed, so that a run in the journal cannot go on with it."""


class ServerError(CockpitError):
    """An attached server cannot be reached, or refuses a request."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        """Of the response, if there was one."""


class AgentError(CockpitError):
    """One agent cannot go on: its model failed, or it reached a limit."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else lists a few."""
    names = list(choices)
    if not names:
        return ""
    meant = nearest(word, names)
    if meant is not None:
        return f"Did you mean {meant!r}?"
    ending = ", …" if len(names) > _MOST_CHOICES else "."
    return f"Choose from: {', '.join(names[:_MOST_CHOICES])}{ending}"


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice of which this word may be a slip. One that merely looks alike is not."""
    names = list(choices)
    for name in names:
        if name.casefold() == word.casefold():
            return name
    for name in get_close_matches(word, names, n=_MOST_CHOICES):
        if _is_slip(word, name):
            return name
    return None


def _is_slip(word: str, name: str) -> bool:
    """Only the parts that differ count: `max_tokens` is no slip for `max_rounds`."""
    typed = _PART.findall(word.casefold())
    right = _PART.findall(name.casefold())
    wrong = "".join(part for part in typed if part not in right)
    meant = "".join(part for part in right if part not in typed)
    if wrong.startswith(meant) or meant.startswith(wrong) or sorted(wrong) == sorted(meant):
        return True
    if max(len(wrong), len(meant)) == 1:
        return True
    return SequenceMatcher(None, wrong, meant).ratio() >= _LEAST_LIKENESS


def describe(error: BaseException) -> str:
    """An exception as one message, with its class unless it was written for the user."""
    try:
        said = without_any_credentials(str(error))
    except Exception:  # The user's exception has a broken __str__.
        return type(error).__name__
    if isinstance(error, CockpitError):
        return said
    if not said:
        return type(error).__name__
    return f"{type(error).__name__}: {said}"


def crash_report(error: BaseException) -> str:
    """The traceback without its secrets, and with no local variables, which may hold more."""
    return without_any_credentials("".join(traceback.format_exception(error)))
