"""What a chat-completions server attaches to a reply for its own use, and needs back."""

import re
from collections import defaultdict
from functools import lru_cache, reduce

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.models.settings import overridden

_OWN_FIELD = re.compile("reasoning|thinking|thought|signature|encrypted|extra_content|provider_")
_STREAMED_TEXTS = ("text", "summary", "thinking")
"""The keys of a block whose text comes in pieces."""


@lru_cache(maxsize=256)
def is_state(field: str) -> bool:
    return bool(_OWN_FIELD.search(field))


class StateFields:
    """StateFields gathers the fields of one message, which stream in pieces."""

    def __init__(self) -> None:
        self._pieces: defaultdict[str, list[Json]] = defaultdict(list)

    def add(self, field: str, piece: Json) -> None:
        self._pieces[field].append(piece)

    def whole(self) -> dict[str, Json]:
        fields = {field: _joined(pieces) for field, pieces in self._pieces.items()}
        if fields.get("reasoning_details") or not fields.get("reasoning"):
            fields.pop("reasoning", None)  # It is only a copy for display, or empty.
        return fields


def _joined(pieces: list[Json]) -> Json:
    if all(isinstance(piece, str) for piece in pieces):
        return "".join(pieces)
    if all(isinstance(piece, list) for piece in pieces):
        return whole_blocks([block for piece in pieces for block in piece])
    if all(isinstance(piece, dict) for piece in pieces):
        return reduce(overridden, pieces)
    return pieces[-1]


def whole_blocks(pieces: list[Json]) -> list[Json]:
    """A signature is of a block's whole text, so the pieces of each block become one again."""
    runs: list[list[Json]] = []
    for piece in pieces:
        if runs and _continues(runs[-1][-1], piece):
            runs[-1].append(piece)
        else:
            runs.append([piece])
    return [_as_one_block(run) for run in runs]


def _continues(last: Json, piece: Json) -> bool:
    if not (isinstance(last, dict) and isinstance(piece, dict)):
        return False
    if last.get("signature") or not any(key in last for key in _STREAMED_TEXTS):
        return False
    if last.get("id") and piece.get("id") and last["id"] != piece["id"]:
        return False
    return all(last.get(key) == piece.get(key) for key in ("type", "index"))


def _as_one_block(run: list[Json]) -> Json:
    if len(run) == 1:
        return run[0]
    block = dict(run[0])
    for piece in run[1:]:
        block |= {key: value for key, value in piece.items() if value not in (None, "")}
    for key in _STREAMED_TEXTS:
        texts = [piece[key] for piece in run if piece.get(key)]
        if texts:
            block[key] = _joined(texts)
    return block
