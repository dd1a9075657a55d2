"""What a team says about one of its models."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any

from pydantic import BaseModel, Field

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.formats.yaml import ErrorAt, Where, read_shape
from agent_cockpit.core.models.settings import check_settings
from agent_cockpit.core.text.secrets import keep_header_secret, keep_secret
from agent_cockpit.core.text.urls import is_http_url

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_REFERENCE = re.compile(rf"\$\{{({_VARIABLE.pattern})\}}")
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")


@dataclass(frozen=True)
class ModelConfig:
    """A ModelConfig is a model together with its server, key, settings and fallbacks."""

    spec: Any
    """Such as `openai:gpt-5-mini`, or a pydantic-ai model."""
    _: KW_ONLY
    base_url: str | None = field(default=None, repr=False)
    api_key_env: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    settings: Mapping[str, Any] = field(default_factory=dict)
    retries: int | None = None
    fallback: Sequence[Any] = ()
    """Names, specs or models, which take over in this order."""
    context_window: int | None = None
    price: Mapping[str, float] | None = None
    """In dollars a million tokens, under the keys of `PriceShape`."""


def _key(about: str, **limits: Any) -> Any:
    return Field(None, description=about, **limits)


class ModelShape(BaseModel, extra="forbid"):
    spec: str = Field(description="The provider and its model, such as openai:gpt-5-mini.")
    base_url: str = _key("Its own server.")
    api_key_env: str = _key("The environment variable that holds its key.")
    headers: dict[str, str] = _key("Sent with each request. ${NAME} is read from the environment.")
    settings: dict[str, Json] = _key("Such as temperature and max_tokens.")
    retries: int = _key("How often a passing failure is tried again.", ge=0, le=100)
    fallback: list[str] = _key("Models that take over when this one has failed for good.")
    context_window: int = _key("How many tokens it can hold.", gt=0)
    price: dict[str, Json] = _key("In dollars a million tokens.")


class PriceShape(BaseModel, extra="forbid", allow_inf_nan=False):
    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = _key("For input read from a cache; as input unless set.", ge=0)
    cache_write: float | None = _key("For input written to a cache; as input unless set.", ge=0)


def read_config(given: object, where: Where, error_at: ErrorAt) -> ModelConfig:
    """Check a model that is given as a ModelConfig, as a mapping of its fields, or as its spec."""
    keys = _keys_of(given)
    spec = keys.get("spec")
    fallback = keys.pop("fallback", None) or ()
    if is_model_object(spec):
        _refuse_server_keys(keys, where, error_at)
        keys["spec"] = ""
    if not isinstance(fallback, list | tuple):
        raise error_at((*where, "fallback"), "'fallback' must be a list, such as [large].")
    shape = read_shape(ModelShape, keys, where, error_at)
    for key, problem in _server_problems(shape):
        raise error_at((*where, key), problem)
    price = None
    if shape.price is not None:
        price = read_shape(PriceShape, shape.price, (*where, "price"), error_at)
    return ModelConfig(
        spec if is_model_object(spec) else shape.spec,
        base_url=shape.base_url,
        api_key_env=shape.api_key_env,
        headers=shape.headers or {},
        settings=check_settings(shape.settings or {}, (*where, "settings"), error_at),
        retries=shape.retries,
        fallback=tuple(fallback),
        context_window=shape.context_window,
        price=price.model_dump(exclude_none=True) if price else None,
    )


def is_model_object(value: object) -> bool:
    """Whether it is one of our own models, or one of pydantic-ai's."""
    return hasattr(value, "reply") or hasattr(value, "request_stream")


def _keys_of(given: object) -> dict[str, Any]:
    if isinstance(given, ModelConfig):
        return {each.name: getattr(given, each.name) for each in fields(given)}
    if isinstance(given, Mapping):
        return dict(given)
    return {"spec": given}


def _refuse_server_keys(keys: Mapping[str, Any], where: Where, error_at: ErrorAt) -> None:
    for key in ("base_url", "api_key_env"):
        if keys.get(key):
            problem = f"A model object has its own server and key. Leave {key!r} out."
            raise error_at((*where, key), problem)


def _server_problems(shape: ModelShape) -> Iterator[tuple[str, str]]:
    """None of them repeats the value, which may be a key."""
    url = shape.base_url
    if url is not None and not (is_http_url(url) and url.isprintable()):
        yield "base_url", "'base_url' must be an address such as http://127.0.0.1:8080/v1."
    if shape.api_key_env is not None and not _VARIABLE.fullmatch(shape.api_key_env):
        yield "api_key_env", "'api_key_env' must be a variable's name, such as MY_KEY, not a key."
    if not all(map(_HEADER_NAME.fullmatch, shape.headers or ())):
        yield "headers", "a header's name must be one word, such as X-Desk."


def key_in(variable: str) -> str:
    """The key that this variable holds, if any. It is hidden from now on, whatever its name."""
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds characters that no key has. Set it again.")
    keep_secret(key, name=variable)
    return key


def required_key_in(variable: str) -> str:
    key = key_in(variable)
    if not key:
        raise InputError(f"{variable} is not set. Set it, here or in .env beside the team.")
    return key


def headers_of(config: ModelConfig) -> dict[str, str]:
    """With each ${NAME} filled in. Their credentials are hidden from now on."""
    headers = {}
    for name, written in config.headers.items():
        value = _REFERENCE.sub(lambda reference: _value_of(reference[1]), written).strip()
        if not (value.isascii() and value.isprintable()):
            raise InputError(f"The header {name} can hold only printable ASCII. Change its value.")
        keep_header_secret(name, value)
        headers[name] = value
    return headers


def _value_of(variable: str) -> str:
    if variable not in os.environ:
        raise InputError(f"{variable} is not set. Set it, here or in .env beside the team.")
    return os.environ[variable]
