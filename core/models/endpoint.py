"""Where a model is served, and what lets us in."""

import os
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import unquote, unquote_plus, urlsplit

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.text.secrets import HIDDEN, keep_url_secrets, without_any_credentials
from agent_cockpit.core.text.urls import is_http_url, is_loopback, without_credentials

_LONGEST_QUOTE = 300
_SHORTEST_HIDDEN = 6
"""A shorter value would be found inside the words of any message."""


@dataclass(frozen=True, slots=True)
class Preset:
    """A provider whose server speaks OpenAI's chat completions."""

    url: str
    key_variable: str
    url_variable: str | None = None
    prices: str | None = None
    """Whose price list applies; None for a model on the user's own machine."""


PRESETS = {
    "openai": Preset("https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL", "openai"),
    "openrouter": Preset("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", prices="openrouter"),
    "ollama": Preset("http://127.0.0.1:11434/v1", "OLLAMA_API_KEY"),
    "llamacpp": Preset("http://127.0.0.1:8080/v1", "LLAMA_API_KEY"),
}


@dataclass(frozen=True, slots=True)
class Endpoint:
    """An Endpoint is the checked address of a preset's server, with that preset's key."""

    url: str = field(repr=False)
    key: str = field(repr=False)
    preset: Preset

    @classmethod
    def resolve(cls, preset: Preset, base_url: str | None) -> "Endpoint":
        key = os.environ.get(preset.key_variable, "").strip()
        endpoint = cls(base_url or preset.url, key, preset)
        admit_url(endpoint.url, endpoint.url_settings)
        if not (key.isascii() and key.isprintable()):
            raise InputError(
                f"{preset.key_variable} holds characters that no key has. Set it again."
            )
        needs_key = endpoint.shown == preset.url and not endpoint.is_local
        if needs_key and not key:
            raise InputError(
                f"{preset.key_variable} is not set. Set it to your key, or set "
                f"{endpoint.url_settings} to a server that needs none."
            )
        return endpoint

    @property
    def shown(self) -> str:
        return without_credentials(self.url).rstrip("/")

    @property
    def url_settings(self) -> str:
        """What the user can set to name another server. Only the flag moves a thread for sure."""
        if self.preset.url_variable is None:
            return "--base-url"
        return f"--base-url or {self.preset.url_variable} (for a new thread)"

    @property
    def chat_url(self) -> str:
        parts = urlsplit(self.url)
        base = parts.path.rstrip("/").removesuffix("/chat/completions")
        return parts._replace(path=f"{base}/chat/completions").geturl()

    @property
    def is_local(self) -> bool:
        return is_loopback(self.url)


def admit_url(url: str, settings: str) -> None:
    """Refuse what is no server's address, and hide the credentials in one that is."""
    if not (is_http_url(url) and url.isprintable()):
        raise InputError(
            "The base URL is not an http:// or https:// address. "
            f"Set {settings} to one such as http://127.0.0.1:8080/v1."
        )
    keep_url_secrets(url)


def quote_server(said: str, url: str, key: str = "") -> str:
    """A server's words, fit for an error. Servers quote the key or the request that they refuse."""
    secrets = [key, *_private_parts(url)]
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_HIDDEN:
            said = said.replace(secret, HIDDEN)
    return one_line(without_any_credentials(said), _LONGEST_QUOTE)


def _private_parts(url: str) -> list[str]:
    """Any parameter may be a key, whatever its name."""
    parts = urlsplit(url)
    user = unquote(parts.username or "")
    password = unquote(parts.password or "")
    private = [parts.query, password]
    if user or password:
        private.append(b64encode(f"{user}:{password}".encode()).decode("ascii"))
    for parameter in parts.query.split("&"):
        value = parameter.partition("=")[2]
        private += [value, unquote_plus(value)]
    return private
