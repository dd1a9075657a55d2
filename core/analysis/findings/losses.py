"""Whether the value that a state kept still holds what one writer gave it."""

import re
from typing import NamedTuple

from agent_cockpit.core.formats.json import Json

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.+Z-]*")


class Loss(NamedTuple):
    path: tuple[str, ...]
    """The entries that lead to it, in a value that is an object."""
    lost: Json
    kept: Json


def loss_of(written: Json, rival: Json, kept: Json, before: Json) -> Loss | None:
    """What is gone of `written`, where just the rival's value stands in its place.

    A value that is neither's is a reducer's work, and is taken to hold both.
    """
    if written in (before, kept) or _is_empty(written):
        return None
    if isinstance(written, dict) and isinstance(rival, dict) and isinstance(kept, dict):
        return _loss_of_entry(written, rival, kept, before)
    if kept != rival or _holds(kept, written):
        return None
    return Loss((), written, kept)


def is_number(value: Json) -> bool:
    return isinstance(value, int | float)


def _loss_of_entry(
    written: dict[str, Json], rival: dict[str, Json], kept: dict[str, Json], before: Json
) -> Loss | None:
    earlier = before if isinstance(before, dict) else {}
    for key, value in written.items():
        if key not in rival and kept != rival:
            continue
        loss = loss_of(value, rival.get(key), kept.get(key), earlier.get(key))
        if loss and key in kept:
            return Loss((key, *loss.path), loss.lost, loss.kept)
        if loss:
            return Loss((), written, kept)
    return None


def _is_empty(value: Json) -> bool:
    """Nobody misses an empty value or a zero, nor the time at which an equal value was written."""
    if isinstance(value, str) and _TIMESTAMP.fullmatch(value):
        return True
    return not value


def _holds(kept: Json, written: Json) -> bool:
    if isinstance(kept, str) and isinstance(written, str):
        return written in kept
    if not isinstance(kept, list):
        return False
    if not isinstance(written, list):
        return written in kept
    return kept[: len(written)] == written or all(item in kept for item in written)
