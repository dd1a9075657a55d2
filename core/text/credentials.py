"""Tells credentials from settings, by their names and by the look of their values."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

URL_PASSWORD = re.compile(r"(://[^/@\s:]{0,256}:)([^/\s]{1,1024})@")
URL_PARAMETER = re.compile(r"[?&]([\w.\-]{1,64})=([^&#\s\"'<>]+)")
_URL_USER = re.compile(r"://([^/@\s:]{20,256}):?@")
"""A user this long, with no password, is a token, as in a Git remote or a Sentry DSN."""

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CREDENTIAL_WORD = re.compile(
    r"[a-z]*(key|token|secret|password|passwd|passphrase|credential)s?|pass|pat|pwd"
)
_CREDENTIAL_ENDING = re.compile(r"o?auth|authorization|bearer|cookie|jwt|sig|signature")
"""Anywhere else in a name these say only what it is about, as in AUTH_PORTAL."""
_LOOKALIKE_WORD = re.compile(r"(don|hoc|hot|joc|mon|tur|whis)keys?")
_SETTING_ENDING = re.compile(
    r"algorithm|backend|budget|count|dir|directory|enabled|endpoint|env|expiry|field|file|format"
    r"|header|host|length|limit|method|mode|name|path|prefix|provider|region|scheme|seconds|size"
    r"|sock|timeout|ttl|type|uri|url|user|username|var|version"
    r"|audience|domain|issuer|server|vault"
)
"""The last word of a name that says something about a credential, as KEY_FILE does."""
_NOT_A_SECRET = re.compile(
    r"(cache|foreign|idempotency|object|partition|primary|public|routing|sort) keys?"
    r"|(bos|eos|pad|page|stop) tokens?"
    r"|(completion|context|input|max|min|new|num|output|prompt|thinking|total) tokens"
)

_SWITCH = re.compile(r"true|false|yes|no|on|off|none|null|\d{0,3}", re.IGNORECASE)
_FILE_PATH = re.compile(r"(~|\.\.?)/\S*|(/|[A-Za-z]:\\)\S*\.\w{2,5}|\S+\.(json|key|p12|pem|txt)")
_ORDINARY = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d{1,11}|change[-_]me|lm-studio|not[-_](needed|used)")
"""One word, a number, or what is commonly set where no key is needed."""
_SHORTEST_KEY = 8
_LONGEST_WORD = 15


class Credential(NamedTuple):
    """A secret value, and the name that stands before it where it is set."""

    name: str
    value: str


def is_credential_name(name: str) -> bool:
    """Whether a variable, header or query parameter of this name holds a credential."""
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or name == "PWD" or _SETTING_ENDING.fullmatch(words[-1]):
        return False
    if _CREDENTIAL_ENDING.fullmatch(words[-1]):
        return True
    for before, word in pairwise(["", *words]):
        if _LOOKALIKE_WORD.fullmatch(word) or _NOT_A_SECRET.fullmatch(f"{before} {word}"):
            continue
        if _CREDENTIAL_WORD.fullmatch(word):
            return True
    return False


def is_ordinary(value: str) -> bool:
    """Whether the value could as well be a word of any text, as `postgres` could."""
    if len(value) < _SHORTEST_KEY:
        return True
    return len(value) <= _LONGEST_WORD and _ORDINARY.fullmatch(value) is not None


def credentials_of_variable(name: str, value: str) -> Iterator[Credential]:
    value = value.strip()
    if is_credential_name(name) and not _SWITCH.fullmatch(value) and not _is_path(value):
        yield Credential(name, value)
        yield from _keys_in_list(name, value.split(","))
    if "://" in value:
        yield from credentials_of_url(value)


def credentials_of_header(name: str, value: str) -> Iterator[Credential]:
    if not is_credential_name(name):
        return
    if name.lower() == "cookie":
        yield Credential(name, value)
        yield from _keys_in_list(name, [pair.partition("=")[2] for pair in value.split(";")])
    else:
        # A scheme, such as Bearer, is no part of the secret.
        yield Credential(name, value.strip().rpartition(" ")[2])


def credentials_of_url(url: str) -> Iterator[Credential]:
    """Each is given as the URL spells it, and as the server reads it."""
    for match in URL_PASSWORD.finditer(url):
        yield Credential("password", match[2])
        yield Credential("password", unquote(match[2]))
    for match in _URL_USER.finditer(url):
        yield Credential("token", match[1])
    for name, value in URL_PARAMETER.findall(url):
        if is_credential_name(name) and not _SWITCH.fullmatch(value):
            yield Credential(name, value)
            yield Credential(name, unquote_plus(value))


def _keys_in_list(name: str, items: list[str]) -> Iterator[Credential]:
    for item in items:
        key = item.strip()
        if len(key) > _LONGEST_WORD and " " not in key and '"' not in key:
            yield Credential(name, key)


def _is_path(value: str) -> bool:
    # A base64 key may start with a slash, so that alone is not enough.
    if _FILE_PATH.fullmatch(value):
        return True
    return value.startswith("/") and os.path.exists(value)  # noqa: PTH110 - it never raises
