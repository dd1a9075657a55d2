"""Where a model is served, and what lets us in."""

import os
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.text.secrets import keep_secret
from agent_cockpit.core.text.urls import is_http_url, is_loopback, without_credentials


@dataclass(frozen=True, slots=True)
class Preset:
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
    url: str = field(repr=False)
    key: str = field(repr=False)
    preset: Preset

    @classmethod
    def resolve(cls, preset: Preset, base_url: str | None) -> "Endpoint":
        url = base_url or preset.url
        endpoint = cls(url, os.environ.get(preset.key_variable, "").strip(), preset)
        if not is_http_url(url):
            raise InputError(
                "The base URL is not an http:// or https:// address. "
                f"Set {endpoint.url_settings} to one such as http://127.0.0.1:8080/v1."
            )
        keep_secret(unquote(urlsplit(url).password or ""))
        if not (endpoint.key.isascii() and endpoint.key.isprintable()):
            raise InputError(
                f"{preset.key_variable} holds characters that no key has. Set it again."
            )
        if not endpoint.key and endpoint.shown == preset.url and not endpoint.is_local:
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
        return " or ".join(filter(None, ("--base-url", self.preset.url_variable)))

    @property
    def chat_url(self) -> str:
        parts = urlsplit(self.url)
        base = parts.path.rstrip("/").removesuffix("/chat/completions")
        return parts._replace(path=f"{base}/chat/completions").geturl()

    @property
    def is_local(self) -> bool:
        return is_loopback(self.url)

    def redact(self, text: str) -> str:
        """Servers quote the key that they refuse."""
        parts = urlsplit(self.url)
        for secret in filter(None, (self.key, unquote(parts.password or ""), parts.query)):
            text = text.replace(secret, "[hidden]")
        return text
