"""Model specs, such as `openai:gpt-5-mini` and `script:replies.yaml`."""

import os
from contextlib import suppress
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.models.endpoint import PRESETS, admit_url

SCRIPT = "script"
TEAM_MODELS = "team"
"""Given as the model, it takes a thread back to the models that its team names."""

_USUAL = (SCRIPT, *PRESETS, "anthropic", "google")
_ODD_URL_VARIABLES = {"google": "GOOGLE_GEMINI_BASE_URL", "cohere": "CO_BASE_URL"}


def is_name(model: str) -> bool:
    """Whether it can only be a name that a team has given, and not a spec."""
    return ":" not in model


def split_spec(spec: str) -> tuple[str, str]:
    """The provider, and its name for the model."""
    provider, _, name = spec.partition(":")
    if not name:
        example = f"{provider}:NAME" if provider in _USUAL else f"openai:{provider}"
        raise InputError(f"The model {spec!r} is not PROVIDER:NAME. Write it as {example!r}.")
    if "\0" in spec:
        raise InputError(f"The model {spec!r} holds a NUL character. Leave it out.")
    # pydantic-ai has too many providers to list, but one this near a usual name is a slip.
    near = get_close_matches(provider, _USUAL, n=1, cutoff=0.82)
    if near and provider not in _USUAL:
        raise InputError(f"{provider!r} is not a model provider. Did you mean {near[0]!r}?")
    return provider, name


def provider_of(spec: str) -> str:
    provider, _ = split_spec(spec)
    return provider


def anchored(spec: str, folder: Path) -> str:
    """The spec, with a script's path made independent of the working folder."""
    if is_name(spec):
        return spec
    provider, name = split_spec(spec)
    if provider == SCRIPT:
        return f"{SCRIPT}:{(folder / name).absolute()}"
    return spec


def environment_names_server(provider: str) -> bool:
    if provider in PRESETS:
        variable = PRESETS[provider].url_variable
    else:
        variable = _ODD_URL_VARIABLES.get(provider, f"{provider.upper()}_BASE_URL")
    return bool(variable and os.environ.get(variable))


def usual_url(provider: str) -> str:
    """The provider's server when none is given: the one in the environment, or else its own."""
    if provider in PRESETS:
        preset = PRESETS[provider]
        url = os.environ.get(preset.url_variable or "", "").strip() or preset.url
        admit_url(url, f"--base-url or {preset.url_variable}")
        return url
    require_native_providers(provider)
    from agent_cockpit.core.models.native_provider import native_url

    return native_url(provider)


def is_usual_url(url: str, provider: str) -> bool:
    """Whether this is a server that the provider's usual key is meant for."""
    urls = [PRESETS[provider].url] if provider in PRESETS else []
    with suppress(InputError):
        urls.append(usual_url(provider))
    return url.rstrip("/") in [usual.rstrip("/") for usual in urls]


def require_native_providers(provider: str) -> None:
    if find_spec("pydantic_ai") is None:
        raise InputError(
            f"The provider {provider!r} needs an extra. In Cockpit's clone, run: pip install "
            "'.[providers]'. For any OpenAI-compatible server, use openai:NAME with --base-url."
        )
