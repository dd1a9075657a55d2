"""Works out which models a `model:` stands for, and opens them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.formats.yaml import Where
from agent_cockpit.core.models.base import Model
from agent_cockpit.core.models.config import (
    ModelConfig,
    headers_of,
    is_model_object,
    read_config,
    required_key_in,
)
from agent_cockpit.core.models.endpoint import PRESETS, Access, Endpoint
from agent_cockpit.core.models.spec import (
    SCRIPT,
    is_name,
    is_usual_url,
    provider_of,
    require_native_providers,
    split_spec,
    usual_url,
)
from agent_cockpit.core.text.urls import without_credentials

Choice = Any
"""A name under the team's `models`, a spec, a ModelConfig or its fields, or a model object."""


@dataclass(frozen=True, slots=True, eq=False)
class Chosen:
    """One model that an agent may use."""

    config: ModelConfig
    name: str | None = None
    """The team's name for it."""

    def __eq__(self, other: object) -> bool:
        """Two model objects may compare equal although their servers differ."""
        if not isinstance(other, Chosen) or (self.name, self.config) != (other.name, other.config):
            return False
        return isinstance(self.config.spec, str) or self.config.spec is other.config.spec

    @property
    def server_name(self) -> str | None:
        """What a thread remembers its server under. None if Cockpit has no say in that."""
        config = self.config
        if not isinstance(config.spec, str) or provider_of(config.spec) == SCRIPT:
            return None
        provider = provider_of(config.spec)
        if config.base_url is None:
            return provider
        return f"{provider}.{self.name or without_credentials(config.base_url)}"


def resolve(choice: Choice, named: Mapping[str, ModelConfig]) -> list[Chosen]:
    """The model, then its fallbacks, then theirs, each of them once."""
    chain: list[Chosen] = []
    waiting = [choice]
    while waiting:
        chosen = choose(waiting.pop(0), named)
        if chosen not in chain:
            chain.append(chosen)
            waiting.extend(chosen.config.fallback)
    return chain


def choose(choice: Choice, named: Mapping[str, ModelConfig]) -> Chosen:
    """Raises InputError for what stands for no model."""
    if isinstance(choice, str) and choice in named:
        return Chosen(named[choice], choice)
    if isinstance(choice, str) and is_name(choice) and named:
        hint = suggest(choice, named)
        raise InputError(f"{choice!r} is not among the team's models, nor PROVIDER:NAME. {hint}")
    if not (isinstance(choice, str | ModelConfig | Mapping) or is_model_object(choice)):
        raise InputError(
            "A model must be text such as 'openai:gpt-5-mini', a ModelConfig or a pydantic-ai "
            f"model, not {type(choice).__name__}."
        )
    if isinstance(choice, Mapping | ModelConfig):
        config = read_config(choice, ("model",), _error_in_python)
    else:
        config = ModelConfig(choice)
    if isinstance(config.spec, str):
        split_spec(config.spec)
    return Chosen(config)


def _error_in_python(_where: Where, problem: str) -> InputError:
    return InputError(f"The model is wrong: {problem}")


def open_chain(chain: list[Chosen], base_urls: Mapping[str, str | None]) -> Model:
    """`base_urls` are by server name. Modules are imported when used, as they are slow to load."""
    clients = [_open_client(each.config, base_urls.get(each.server_name or "")) for each in chain]
    first = chain[0].config
    if _is_whole_model(first.spec) and first == ModelConfig(first.spec):
        return clients[0]
    from agent_cockpit.core.models.configured import ConfiguredModel
    from agent_cockpit.core.models.fallback import Candidate, FallbackModel

    candidates = [
        Candidate(_label_of(chosen, client), ConfiguredModel(client, chosen.config))
        for chosen, client in zip(chain, clients, strict=True)
    ]
    return FallbackModel(candidates) if len(candidates) > 1 else candidates[0].model


def _is_whole_model(spec: object) -> bool:
    """Whether it is a script or an open model, and not a provider's client."""
    if isinstance(spec, str):
        return provider_of(spec) == SCRIPT
    return hasattr(spec, "reply")


def _label_of(chosen: Chosen, client: Model) -> str:
    if chosen.name in (None, client.name):
        return client.name
    return f"{chosen.name} ({client.name})"


def _open_client(config: ModelConfig, base_url: str | None) -> Model:
    if hasattr(config.spec, "reply"):
        client: Model = config.spec
        return client
    if not isinstance(config.spec, str):
        from agent_cockpit.core.models.native_provider import model_of_object

        return model_of_object(config.spec, headers_of(config))
    provider, name = split_spec(config.spec)
    if provider == SCRIPT:
        from agent_cockpit.core.models.scripted import load_script

        return load_script(Path(name))
    access = _access_of(config, provider, base_url)
    if provider in PRESETS:
        from agent_cockpit.core.models.openai_compatible import OpenAICompatibleModel

        access = replace(access, base_url=base_url or usual_url(provider))
        return OpenAICompatibleModel(name, Endpoint.resolve(PRESETS[provider], access))
    require_native_providers(provider)
    from agent_cockpit.core.models.native_provider import model_of_spec

    return model_of_spec(provider, name, access)


def _access_of(config: ModelConfig, provider: str, base_url: str | None) -> Access:
    key = None
    if config.api_key_env:
        key = required_key_in(config.api_key_env)
    elif config.base_url and not is_usual_url(base_url or config.base_url, provider):
        key = ""  # The provider's key is for the provider's server, and this is another.
    return Access(
        base_url,
        key,
        key_variable=config.api_key_env,
        headers=headers_of(config),
        is_teams_server=config.base_url is not None,
    )
