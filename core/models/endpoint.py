"""Where a model is served, and what lets us in."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote, unquote_plus, urlsplit

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.models.config import key_in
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
_PRICE_LISTS = {
    "api.deepseek.com": "deepseek",
    "api.groq.com": "groq",
    "api.mistral.ai": "mistral",
    "api.together.xyz": "together",
    "api.x.ai": "x-ai",
    "generativelanguage.googleapis.com": "google",
    "openrouter.ai": "openrouter",
}
"""By host, for the providers that are mostly reached as `openai:NAME` with a base URL."""


@dataclass(frozen=True, slots=True)
class Access:
    """Access is how one model is reached, where that differs from its provider's usual way."""

    base_url: str | None = field(default=None, repr=False)
    key: str | None = field(default=None, repr=False)
    """None leaves it to the provider's usual variable. If it is empty, no key is sent."""
    key_variable: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    is_teams_server: bool = False

    def key_advice(self, usual_variable: str) -> str:
        if self.key == "":
            return (
                "A model with its own base_url is sent no key unless it names one. "
                f"Give it api_key_env, as in 'api_key_env: {usual_variable}'."
            )
        return f"Set {self.key_variable or usual_variable} to a key that this server accepts."


@dataclass(frozen=True, slots=True)
class Endpoint:
    """An Endpoint is the checked address of a server that speaks as a preset's, with its key."""

    url: str = field(repr=False)
    key: str = field(repr=False)
    preset: Preset
    access: Access

    @classmethod
    def resolve(cls, preset: Preset, access: Access) -> "Endpoint":
        key = key_in(preset.key_variable) if access.key is None else access.key
        endpoint = cls(access.base_url or preset.url, key, preset, access)
        admit_url(endpoint.url, endpoint.url_settings)
        needs_key = endpoint.shown == preset.url and not endpoint.is_local
        if needs_key and not (key or access.headers):
            raise InputError(
                f"{preset.key_variable} is not set. Set it to your key, here or in .env beside "
                f"the team, or set {endpoint.url_settings} to a server that needs none."
            )
        return endpoint

    @property
    def key_advice(self) -> str:
        return self.access.key_advice(self.preset.key_variable)

    @property
    def price_list(self) -> str | None:
        return _PRICE_LISTS.get(urlsplit(self.url).hostname or "", self.preset.prices)

    @property
    def shown(self) -> str:
        return without_credentials(self.url).rstrip("/")

    @property
    def url_settings(self) -> str:
        """What the user can set to name another server. Only the flag moves a thread for sure."""
        if self.access.is_teams_server:
            return "the model's base_url"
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
