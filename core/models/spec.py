"""Model specs, such as `openai:gpt-5-mini` and `script:replies.yaml`."""

from pathlib import Path

from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.models.base import Model
from agent_cockpit.core.models.endpoint import PRESETS, Endpoint
from agent_cockpit.core.models.scripted import load_script

_PROVIDERS = ("script", *PRESETS)


def split_spec(spec: str) -> tuple[str, str]:
    provider, colon, name = spec.partition(":")
    if not colon or not name:
        example = f"{provider}:NAME" if provider in _PROVIDERS else f"openai:{provider}"
        raise InputError(f"The model {spec!r} is not PROVIDER:NAME. Write it as {example!r}.")
    if provider not in _PROVIDERS:
        raise InputError(
            f"{provider!r} is not a model provider. {suggest(provider, _PROVIDERS)} "
            "For any OpenAI-compatible server, use openai:NAME with --base-url."
        )
    return provider, name


def anchored(spec: str, folder: Path) -> str:
    """The spec, with a script's path made independent of the working folder."""
    provider, name = split_spec(spec)
    return f"script:{(folder / name).absolute()}" if provider == "script" else spec


def open_model(spec: str, base_url: str | None) -> Model:
    provider, name = split_spec(spec)
    if provider == "script":
        return load_script(Path(name))
    # httpx is slow to import, and scripted runs do without it.
    from agent_cockpit.core.models.openai_compatible import OpenAICompatibleModel

    return OpenAICompatibleModel(name, Endpoint.resolve(PRESETS[provider], base_url))
