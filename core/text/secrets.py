"""Keeps keys out of what is sent, shown and stored."""

import os
import re
from urllib.parse import unquote

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)S?($|_)", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(://[^/@\s:]{0,256}:)([^/\s]{1,1024})@")
_SHORTEST_SECRET = 8
_given: set[str] = set()


def keep_secret(*values: str) -> None:
    """For a key that did not come from the environment."""
    _given.update(value for value in values if len(value) >= _SHORTEST_SECRET)


def without_given_secrets(text: str) -> str:
    for secret in sorted(_given, key=len, reverse=True):
        text = text.replace(secret, "[hidden]")
    return text


def without_secrets(text: str) -> str:
    for name, value in os.environ.items():
        secrets = [value.strip()] if _SECRET_NAME.search(name) else []
        if "@" in value and (url := _URL_PASSWORD.search(value)):
            secrets += [url[2], unquote(url[2])]
        for secret in secrets:
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, f"[{name}]")
    return without_given_secrets(text)


def without_any_credentials(text: str) -> str:
    """For an error. In a tool's result, such as a file to edit, other URLs must stay whole."""
    return _URL_PASSWORD.sub(r"\1[hidden]@", without_secrets(text))
