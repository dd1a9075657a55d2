"""The stored form of a value: JSON without its secrets, from which they can be put back.

A value that holds no secret is stored as its plain JSON. Any other is wrapped:

    {"cockpit_hidden": [{"path": ["key"], "gaps": [{"start": 0, "marker": "[API_KEY]",
                                                    "check": "9c1d07"}]}],
     "value": {"key": "[API_KEY]"}}

Only the places that are listed are filled again, so a text that merely looks like a marker
never turns into a key.
"""

import json
from dataclasses import dataclass
from hashlib import blake2s

from agent_cockpit.core.errors import MismatchError
from agent_cockpit.core.events import Delta
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.store.codec import read_fields, to_json
from agent_cockpit.core.store.hiding import HiddenText, Hider, Path, texts_in
from agent_cockpit.core.store.split_keys import MaskedText
from agent_cockpit.core.text.secrets import HIDDEN, known_secrets, with_markers

_PLACES = "cockpit_hidden"


class Unrestored(str):
    """A stored text that still holds a marker, because that secret is gone or has changed."""

    marker: str


@dataclass(frozen=True, slots=True)
class _Gap:
    """Where a marker stands in a stored text."""

    start: int
    marker: str
    check: str
    """Enough of a hash to tell the secret from the few others, and too little to tell a key."""
    begun: int = 0
    """So many of the secret's characters are in an earlier delta."""


@dataclass(frozen=True, slots=True)
class _Place:
    """A stored text that has gaps."""

    path: Path
    gaps: tuple[_Gap, ...]
    key: str | None = None
    """If the text is the key at the end of the path, that key before it was made unique."""


def seal(value: Json) -> str:
    """JSON for a value or a dataclass, with no secret in it."""
    plain = to_json(value)
    secrets = known_secrets()
    looks_wrapped = isinstance(value, dict) and _PLACES in value
    if not (looks_wrapped or _is_masked(value) or secrets.may_be_in_json(plain)):
        return plain
    hider = Hider(secrets, stored_only=True)
    without_secrets = hider.hide(value)
    if not (looks_wrapped or hider.found):
        return plain
    return to_json({_PLACES: [_place_of(text) for text in hider.found], "value": without_secrets})


def unseal(sealed: str, *, restored: bool = True) -> Json:
    """The JSON value that was sealed: as it was, or else with its markers."""
    stored = json.loads(sealed)
    if not (isinstance(stored, dict) and _PLACES in stored):
        return stored
    if restored:
        secrets = _secrets_by_check()
        for place in stored[_PLACES]:
            _restore(stored, read_fields(_Place, place), secrets)
    return stored["value"]


def is_restored(value: Json) -> bool:
    """Whether each secret of a stored value has been put back."""
    return not any(isinstance(text, Unrestored) for text in texts_in(value))


def require_restored(value: Json) -> None:
    """Refuse a stored value with a marker left in it, before the user's code takes it for data."""
    for text in texts_in(value):
        if not isinstance(text, Unrestored):
            continue
        if text.marker == HIDDEN:
            secret = "a credential from a URL or a header"
            fix = "Give the same one again"
        else:
            secret = f"the value of {text.marker[1:-1]}"
            fix = "That variable is now unset or different. Set it as it was"
        raise MismatchError(
            f"This thread needs {secret}, which the journal does not keep. "
            f"{fix}, or start a new thread."
        )


def _is_masked(value: Json) -> bool:
    if not isinstance(value, Delta):
        return False
    return isinstance(value.text, MaskedText) or isinstance(value.thinking, MaskedText)


def _place_of(text: HiddenText) -> _Place:
    gaps = []
    shift = 0
    for found in text.occurrences:
        replaced = text.original[found.start : found.end]
        check = _check_of(found.begun + replaced)
        gaps.append(_Gap(found.start + shift, found.marker, check, len(found.begun)))
        shift += len(found.marker) - len(replaced)
    key = with_markers(text.original, text.occurrences) if text.is_key else None
    return _Place(text.path, tuple(gaps), key)


def _check_of(secret: str) -> str:
    return blake2s(secret.encode(errors="surrogatepass"), digest_size=3).hexdigest()


def _secrets_by_check() -> dict[str, str]:
    """Not by marker, so that a secret is found again under any variable's name."""
    return {_check_of(spelling): spelling for spelling in known_secrets().spellings}


def _restore(wrapped: Json, place: _Place, secrets: dict[str, str]) -> None:
    *way, last = ("value", *place.path)
    holder = wrapped
    for part in way:
        holder = holder[part]
    if place.key is None:
        holder[last] = _filled(holder[last], place.gaps, secrets)
    else:
        _rename_key(holder, last, _filled(place.key, place.gaps, secrets))


def _filled(text: str, gaps: tuple[_Gap, ...], secrets: dict[str, str]) -> str:
    pieces = []
    position = 0
    for gap in gaps:
        if gap.check not in secrets:
            unrestored = Unrestored(text)
            unrestored.marker = gap.marker
            return unrestored
        pieces.append(text[position : gap.start])
        pieces.append(secrets[gap.check][gap.begun :])
        position = gap.start + len(gap.marker)
    pieces.append(text[position:])
    return "".join(pieces)


def _rename_key(mapping: dict[Json, Json], old: Json, new: str) -> None:
    """In place, and keeping the order, on which an input hash depends."""
    items = list(mapping.items())
    mapping.clear()
    for key, value in items:
        mapping[new if key == old else key] = value
