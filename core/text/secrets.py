"""Keeps keys out of what is shown and stored, by putting a marker in the place of each.

The secrets are the credentials in the environment, whose marker is `[NAME]`, and those that were
given in a URL or a header, whose marker is `[hidden]`. A real key is hidden wherever it stands.
A short or ordinary word is hidden only inside a URL or after its name.
"""

import json
import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import quote, quote_plus

from agent_cockpit.core.text.credentials import (
    URL_PARAMETER,
    URL_PASSWORD,
    Credential,
    credentials_of_header,
    credentials_of_url,
    credentials_of_variable,
    is_credential_name,
    is_ordinary,
)

HIDDEN = "[hidden]"
"""The marker of a secret that no variable holds."""

KEY_START = 4
"""So many characters make the end of a text look like the start of a key."""

Identifier = Annotated[str, "identifier"]
"""The type of an id or a name that other values refer to. Hiding never touches such a field."""

_LINE_OF_KEY = re.compile(r"^[\w+/=-]{16,}(?=\r?$)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Occurrence:
    """A place where a text holds a secret."""

    start: int
    end: int
    marker: str
    begun: str = ""
    """The start of the secret, if that was in an earlier piece of a streamed text."""


@dataclass(frozen=True, slots=True)
class _Word:
    """A short or ordinary secret, which is one only where it stands as a credential."""

    name: str
    text: str
    marker: str
    as_credential: re.Pattern[str]


class Secrets:
    """The secrets that are known at one moment, ready to be searched for."""

    def __init__(self, markers: Mapping[Credential, str]) -> None:
        self.markers = set(markers.values())
        self.keys: dict[str, str] = {}
        """The marker of each spelling of each real key."""
        self._words: list[_Word] = []
        for credential, marker in markers.items():
            for spelling in _spellings(credential.value):
                if is_ordinary(credential.value):
                    pattern = _as_credential(credential.name, spelling)
                    self._words.append(_Word(credential.name, spelling, marker, pattern))
                else:
                    self.keys.setdefault(spelling, marker)
        words = {word.text: word.marker for word in self._words}
        self.spellings = words | self.keys
        """Every text that may be hidden, with its marker."""
        self._in_json = {json.dumps(spelling)[1:-1] for spelling in self.spellings}
        starts = {key[:KEY_START] for key in self.keys} | words.keys()
        self.may_start_in = re.compile("|".join(map(re.escape, starts)) or "(?!)").search
        """A quick look for the start of a secret. It is made for each token."""

    def may_be_in(self, text: str) -> bool:
        """A quick look, which errs only by saying yes."""
        return any(map(text.__contains__, self.spellings))

    def may_be_in_json(self, written: str) -> bool:
        """The same for all the texts of a value at once, as `json.dumps` has written it."""
        return any(map(written.__contains__, self._in_json))

    def unfinished_key(self, text: str) -> int:
        """The length of the longest end of the text that more text could make into a key."""
        longest = 0
        for key in self.keys:
            head = key[:KEY_START]
            start = text.find(head, max(len(text) - len(key) + 1, 0))
            while start >= 0 and not key.startswith(text[start:]):
                start = text.find(head, start + 1)
            if start >= 0:
                longest = max(longest, len(text) - start)
        return longest

    def find(self, text: str, name: str = "") -> list[Occurrence]:
        """The secrets in a text, in order. `name` is its key, if it is a value in a mapping."""
        found = [*self._find_keys(text), *self._find_words(text, name)]
        found.sort(key=lambda occurrence: (occurrence.start, -occurrence.end))
        apart: list[Occurrence] = []
        for occurrence in found:
            if not apart or occurrence.start >= apart[-1].end:
                apart.append(occurrence)
        return apart

    def hide(self, text: str, name: str = "") -> str:
        return with_markers(text, self.find(text, name))

    def _find_keys(self, text: str) -> Iterator[Occurrence]:
        for key, marker in self.keys.items():
            start = text.find(key)
            while start >= 0:
                yield Occurrence(start, start + len(key), marker)
                start = text.find(key, start + len(key))

    def _find_words(self, text: str, name: str) -> Iterator[Occurrence]:
        for word in self._words:
            if word.text == text and word.name.lower() == name.lower():
                yield Occurrence(0, len(text), word.marker)
            elif word.text in text:
                for match in word.as_credential.finditer(text):
                    yield Occurrence(match.end() - len(word.text), match.end(), word.marker)


class _Known:
    """Works the secrets out again only when the environment changes, or one is given."""

    def __init__(self) -> None:
        self._given: dict[Credential, str] = {}
        self._environment: dict[Any, Any] | None = None
        self._secrets = Secrets({})
        self._changing = threading.Lock()
        """The journal is written in other threads."""

    def add(self, credentials: Iterable[Credential]) -> None:
        with self._changing:
            for credential in credentials:
                if credential.value and credential not in self._given:
                    self._given[credential] = HIDDEN
                    self._environment = None

    def secrets(self) -> Secrets:
        # os.environ decodes each entry that is read. The dictionary behind it is quick to compare.
        environment = getattr(os.environ, "_data", os.environ)
        if environment != self._environment:
            with self._changing:
                seen = dict(environment)
                self._secrets = Secrets(self._markers(seen))
                self._environment = seen
        return self._secrets

    def _markers(self, environment: dict[Any, Any]) -> dict[Credential, str]:
        markers: dict[Credential, str] = {}
        for encoded_name, value in sorted(environment.items()):
            name = os.fsdecode(encoded_name)
            for credential in credentials_of_variable(name, os.fsdecode(value)):
                markers.setdefault(credential, f"[{name}]")
        for credential, marker in self._given.items():
            markers.setdefault(credential, marker)
        return markers


_known = _Known()


def known_secrets() -> Secrets:
    return _known.secrets()


def keep_secret(*values: str, name: str = "password") -> None:
    """Hide these from now on. It is for a credential that did not come from the environment."""
    _known.add(Credential(name, value) for value in values)


def keep_url_secrets(url: str) -> None:
    """Hide the URL's password from now on, and those of its parameters that are credentials."""
    _known.add(credentials_of_url(url))


def keep_header_secret(name: str, value: str) -> None:
    """Hide the header's value from now on, if it is a credential."""
    _known.add(credentials_of_header(name, value))


def without_secrets(text: str) -> str:
    return known_secrets().hide(text)


def without_any_credentials(text: str) -> str:
    """For an error: also hides the credentials of URLs that we were never told of.

    In a tool's result, such as a file to edit, those URLs must stay whole.
    """
    text = URL_PASSWORD.sub(rf"\1{HIDDEN}@", without_secrets(text))
    return URL_PARAMETER.sub(_without_credential, text)


def markers_for(text: str) -> list[str]:
    """The markers that hiding would put into this text. There are none if it holds no secret."""
    return sorted({occurrence.marker for occurrence in known_secrets().find(text)})


def markers_in(text: str) -> list[str]:
    """The markers of known secrets that this text holds."""
    return sorted(marker for marker in known_secrets().markers if marker in text)


def with_markers(text: str, occurrences: Iterable[Occurrence]) -> str:
    pieces = []
    position = 0
    for occurrence in occurrences:
        pieces.append(text[position : occurrence.start])
        pieces.append(occurrence.marker)
        position = occurrence.end
    pieces.append(text[position:])
    return "".join(pieces)


def _without_credential(parameter: re.Match[str]) -> str:
    name, value = parameter.groups()
    if not is_credential_name(name) or value.startswith("["):
        return parameter[0]
    return parameter[0].removesuffix(value) + HIDDEN


def _spellings(value: str) -> list[str]:
    """The value as it is, and as JSON, Python or a URL would write it."""
    in_json = json.dumps(value)[1:-1]
    in_repr = repr(value)[1:-1]
    as_bytes = value.encode(errors="replace")
    spellings = [
        value,
        in_json,
        in_json.replace("/", "\\/"),
        json.dumps(value, ensure_ascii=False)[1:-1],
        json.dumps(in_json)[1:-1],
        json.dumps(in_repr)[1:-1],
        in_repr,
        repr(value + '"')[1:-2],  # Beside a double quote, a single one is escaped.
        repr(as_bytes)[2:-1],
        quote(as_bytes),
        quote(as_bytes, safe=""),
        quote_plus(as_bytes),
        *_LINE_OF_KEY.findall(value),  # A key of several lines may be indented, or shown in part.
    ]
    return list(dict.fromkeys(spellings))


def _as_credential(name: str, word: str) -> re.Pattern[str]:
    """Matches up to the end of the word, where it is a URL's password or follows its name."""
    text = re.escape(word)
    in_url = rf"://[^/@\s:]{{0,256}}:{text}(?=@)"
    if word.lower() == name.lower():
        return re.compile(in_url)  # `password=password` is more likely code than a credential.
    named = rf"(?<![\w-])(?i:{re.escape(name)})[\\\"']{{0,4}}\]? ?[:=] ?[\\\"']{{0,4}}"
    return re.compile(rf"{in_url}|(?:{named}|\bBearer ){text}(?![\w-])")
