"""Decides which server each provider's requests go to, and what a thread remembers of that.

A server is always held under the provider that it was named for, so that no other provider's key
or requests can reach it. A model with a `base_url` of its own has a server of its own, which is
held under a name such as `openai.small` and counts as one more provider here.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.models.endpoint import admit_url
from agent_cockpit.core.models.spec import environment_names_server, usual_url
from agent_cockpit.core.text.urls import without_credentials

_FOR_PROVIDER = re.compile(r"(\w[\w./-]*)=(.*)")
_HARMLESS_PARAMETER = "api-version="


@dataclass(frozen=True, slots=True)
class ModelServer:
    """What a thread remembers of the server that one provider's requests went to."""

    url: str
    """It has no credentials, and no parameter that might be one."""
    is_given: bool = False
    """It came from --base-url, rather than from the environment or the provider."""
    is_partial: bool = False
    """Something was left out of the URL, so it cannot be used as it is."""


@dataclass(frozen=True, slots=True)
class Destination:
    """Where one provider's requests go now."""

    base_url: str | None
    """None leaves it to the environment and the provider."""
    server: ModelServer


def choose_destinations(
    providers: Sequence[str],
    base_url: str | None,
    remembered: Mapping[str, ModelServer],
    teams_urls: Mapping[str, str],
    *,
    environment_may_move: bool,
) -> dict[str, Destination]:
    """A URL given now comes first, then the thread's own, and last the team's or environment's.

    With `environment_may_move`, those last also replace a server that no --base-url named.
    """
    given = given_urls(base_url, providers)
    destinations = {}
    for provider in providers:
        known = remembered.get(provider)
        if provider in given:
            url = given[provider]
            destinations[provider] = Destination(url, _server_at(url, is_given=True))
        elif provider in teams_urls:
            url = teams_urls[provider]
            destinations[provider] = _teams_server(url, provider, known, environment_may_move)
        elif known is None or (environment_may_move and _environment_replaces(known, provider)):
            destinations[provider] = Destination(None, _server_at(usual_url(provider)))
        else:
            destinations[provider] = _return_to(known, provider)
    return destinations


def _environment_replaces(known: ModelServer, provider: str) -> bool:
    return environment_names_server(provider) and not known.is_given


def _teams_server(url: str, name: str, known: ModelServer | None, may_move: bool) -> Destination:
    admit_url(url, "the model's base_url")
    server = _server_at(url)
    if known is None or (may_move and not known.is_given):
        return Destination(url, server)
    if known.url == server.url:
        return Destination(url, known)
    if known.is_given:
        return _return_to_stored(known, name)
    raise InputError(
        f"This thread's model was served at {known.url}, and its team now says {server.url}. "
        "Give --model again to send the thread there."
    )


def given_urls(base_url: str | None, providers: Sequence[str]) -> dict[str, str]:
    """Read --base-url, which is one URL, or `PROVIDER=URL` for each of several providers."""
    if not (base_url and providers):
        return {}
    if _FOR_PROVIDER.match(base_url):
        urls = _urls_by_provider(base_url, providers)
    elif len(providers) == 1:
        urls = {providers[0]: base_url.strip()}
    else:
        raise InputError(
            f"This team has models of {' and '.join(providers)}, and one's key must not go to "
            f"another's server. Say whose server it is, as in --base-url {providers[0]}=URL, or "
            "give all agents one --model."
        )
    for url in urls.values():
        admit_url(url, "--base-url")
    return urls


def _urls_by_provider(base_url: str, providers: Sequence[str]) -> dict[str, str]:
    urls = {}
    for item in base_url.split():
        match = _FOR_PROVIDER.fullmatch(item)
        if match is None:
            raise InputError("Write each server in --base-url as PROVIDER=URL, a space apart.")
        provider, url = match.groups()
        if provider not in providers:
            raise InputError(
                f"--base-url names {provider!r}, and no agent has a model of that provider. "
                f"{suggest(provider, providers)}"
            )
        urls[provider] = url
    return urls


def _return_to(known: ModelServer, provider: str) -> Destination:
    # The environment may hold the same address, with the credentials that were not stored.
    usual = _usual_server(provider)
    if usual and usual.url == known.url and (usual.is_partial or not known.is_partial):
        return Destination(None, known)
    return _return_to_stored(known, provider)


def _return_to_stored(known: ModelServer, provider: str) -> Destination:
    if known.is_partial:
        raise InputError(
            f"This thread's {provider} server is {known.url}, but not all of that is stored: "
            "a password or a query never is. Give the whole URL again with --base-url."
        )
    return Destination(known.url, known)


def _usual_server(provider: str) -> ModelServer | None:
    """None if the environment holds no usable one, which is no fault in a thread with its own."""
    try:
        return _server_at(usual_url(provider))
    except InputError:
        return None


def _server_at(url: str, *, is_given: bool = False) -> ModelServer:
    parts = urlsplit(url)
    parameters = [parameter for parameter in parts.query.split("&") if parameter]
    kept = [parameter for parameter in parameters if parameter.startswith(_HARMLESS_PARAMETER)]
    stored = without_credentials(url).rstrip("/")
    if kept:
        stored += "?" + "&".join(kept)
    return ModelServer(stored, is_given, is_partial="@" in parts.netloc or kept != parameters)
