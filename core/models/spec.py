"""Model specs, such as `openai:gpt-5-mini` and `script:replies.yaml`."""

from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.models.base import Model
from agent_cockpit.core.models.endpoint import PRESETS, Endpoint

_USUAL = ("script", *PRESETS, "anthropic", "google")


def split_spec(spec: str) -> tuple[str, str]:
    provider, colon, name = spec.partition(":")
    if not colon or not name:
        example = f"{provider}:NAME" if provider in _USUAL else f"openai:{provider}"
        raise InputError(f"The model {spec!r} is not PROVIDER:NAME. Write it as {example!r}.")
    # pydantic-ai has too many providers to list, but one this near a usual name is a slip.
    if provider not in _USUAL and (near := get_close_matches(provider, _USUAL, 1, 0.82)):
        raise InputError(f"{provider!r} is not a model provider. Did you mean {near[0]!r}?")
    return provider, name


def anchored(spec: str, folder: Path) -> str:
    """The spec, with a script's path made independent of the working folder."""
    provider, name = split_spec(spec)
    return f"script:{(folder / name).absolute()}" if provider == "script" else spec


def open_model(spec: str, base_url: str | None) -> Model:
    """Clients are imported only when used, as they are slow to load."""
    provider, name = split_spec(spec)
    if provider == "script":
        from agent_cockpit.core.models.scripted import load_script

        return load_script(Path(name))
    if provider in PRESETS:
        from agent_cockpit.core.models.openai_compatible import OpenAICompatibleModel

        return OpenAICompatibleModel(name, Endpoint.resolve(PRESETS[provider], base_url))
    if find_spec("pydantic_ai") is None:
        raise InputError(
            f"The provider {provider!r} needs an extra. In Cockpit's clone, run: pip install "
            "'.[providers]'. For any OpenAI-compatible server, use openai:NAME with --base-url."
        )
    from agent_cockpit.core.models.native_provider import NativeProviderModel

    return NativeProviderModel(provider, name, base_url)
