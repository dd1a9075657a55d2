"""The settings of a model call, under the same names for every provider."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Literal

from pydantic import BaseModel, Field, JsonValue, ValidationError, WithJsonSchema

from agent_cockpit.core.errors import suggest
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.formats.yaml import ErrorAt, Where
from agent_cockpit.core.models.base import ModelRequest

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
_Number = Annotated[float, Field(allow_inf_nan=False)]
_Body = Annotated[dict[str, JsonValue], WithJsonSchema({"type": "object"})]
TOOL_MODES = ("auto", "none", "required")
"""Any other tool choice is the name of a tool."""


class SettingsShape(BaseModel, extra="forbid"):
    temperature: _Number | None = Field(None, ge=0, description="How freely it chooses words.")
    top_p: _Number | None = Field(None, ge=0, le=1, description="Nucleus sampling.")
    max_tokens: int | None = Field(None, gt=0, description="The most tokens in one reply.")
    seed: int | None = Field(None, description="Makes sampling repeatable, where it can be.")
    stop: list[str] | None = Field(None, description="Texts that end the reply.")
    presence_penalty: _Number | None = Field(None, description="Against any repeated token.")
    frequency_penalty: _Number | None = Field(None, description="Against frequent tokens.")
    reasoning_effort: Effort | None = Field(None, description="How much it thinks.")
    tool_choice: str | None = Field(None, description="auto, none, required, or a tool's name.")
    parallel_tool_calls: bool | None = Field(None, description="Several calls in one reply.")
    cache: bool | None = Field(None, description="Ask for prompt caching; true unless set.")
    extra_body: _Body | None = Field(None, description="Added to each request.")


def settings_problems(settings: object) -> Iterator[tuple[Where, str]]:
    """Each mistake in the settings, with the keys that lead to it."""
    if not isinstance(settings, Mapping):
        yield (), "'settings' must be a mapping, such as {'temperature': 0.2}."
        return
    try:
        SettingsShape.model_validate(dict(settings), strict=True)
    except ValidationError as error:
        for problem in error.errors():
            key = str(problem["loc"][0])
            if problem["type"] == "extra_forbidden":
                hint = suggest(key, SettingsShape.model_fields)
                advice = "A provider's own settings go under 'extra_body'."
                yield (key,), f"There is no setting {key!r}. {hint} {advice}"
            else:
                yield (key,), f"The setting {key!r} is wrong. {problem['msg']}."


def check_settings(settings: Json, where: Where, error_at: ErrorAt) -> dict[str, Json]:
    """The settings, or else an error at the first mistake in them."""
    for place, problem in settings_problems(settings):
        raise error_at((*where, *place), problem)
    return dict(settings)


def overridden(settings: Mapping[str, Json], by: Mapping[str, Json]) -> dict[str, Json]:
    """Mappings are merged key by key, at any depth, and any other value is replaced."""
    merged = dict(settings)
    for key, value in by.items():
        if isinstance(value, Mapping) and isinstance(merged.get(key), Mapping):
            value = overridden(merged[key], value)
        merged[key] = value
    return merged


def tool_choice_of(request: ModelRequest) -> str | None:
    """A call is forced only until it is made, or the agent could never answer."""
    if not request.tools:
        return None
    choice: str | None = request.tool_choice or request.settings.get("tool_choice")
    has_called = bool(request.messages) and request.messages[-1].role == "tool"
    if has_called and choice != "none":
        return None
    offered = [tool.name for tool in request.tools]
    if choice in TOOL_MODES or choice in offered:
        return choice
    return None
