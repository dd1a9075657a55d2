"""Tools made from plain typed Python functions."""

import inspect
import re
from collections.abc import Callable
from functools import partial
from inspect import Parameter
from typing import Annotated, Any, get_args

from pydantic import BaseModel, Field, PydanticUserError, ValidationError, create_model
from pydantic.fields import FieldInfo

from agent_cockpit.core.engine.tools.calling import call_function
from agent_cockpit.core.engine.tools.context import ToolContext
from agent_cockpit.core.errors import CockpitError, InputError, describe
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.models.base import ToolSpec

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


class ToolError(CockpitError):
    """A call that cannot work. The model is told why, so that it can try another."""


class Tool:
    """A tool is a function that a model can call, with a schema made from its signature."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        defined = function.func if isinstance(function, partial) else function
        name = getattr(defined, "__name__", "")
        if not callable(function) or not _NAME.fullmatch(name):
            raise InputError(
                f"{name or function!r} cannot be a tool. Give a function made with 'def', "
                "named with letters, digits and underscores."
            )
        try:
            self._parameters = _open_parameters(function)
            self._for_model = [each for each in self._parameters if not _is_context(each)]
            self._arguments = _arguments_model(name, self._for_model)
            schema = self._arguments.model_json_schema()
        except (PydanticUserError, NameError, TypeError, ValueError, AttributeError) as error:
            first_line = describe(error).splitlines()[0]
            first_sentence = first_line.partition(". ")[0]
            raise InputError(
                f"The tool {name!r} has a parameter that a model cannot fill in "
                f"({first_sentence}). Use types such as str, int, bool, list, dict or a "
                "pydantic model."
            ) from error
        for described in (schema, *schema["properties"].values()):
            described.pop("title", None)
        self.spec = ToolSpec(name, inspect.getdoc(defined) or "", schema)

    @property
    def takes_context(self) -> bool:
        return len(self._for_model) < len(self._parameters)

    def check(self, args: dict[str, Json]) -> None:
        """Raise ToolError if the arguments are wrong."""
        self.values_of(args)

    async def call(self, args: dict[str, Json], context: ToolContext | None = None) -> Json:
        values = iter(self.values_of(args))
        positional = []
        by_name = {}
        for parameter in self._parameters:
            value = context if _is_context(parameter) else next(values)
            if parameter.kind is Parameter.POSITIONAL_ONLY:
                positional.append(value)
            else:
                by_name[parameter.name] = value
        return await call_function(partial(self.function, *positional, **by_name))

    def values_of(self, args: dict[str, Json]) -> list[Any]:
        """The value of each parameter, in order and of its own type."""
        try:
            checked = self._arguments.model_validate(args)
        except ValidationError as invalid:
            problems = problems_in(invalid)
            raise ToolError(f"Wrong arguments for {self.spec.name}. {problems}.") from None
        except BaseException as error:  # From a validator of the user's own.
            raise ToolError(describe(error)) from error
        return [value for _, value in checked]


def problems_in(invalid: ValidationError) -> str:
    problems = []
    for error in invalid.errors():
        place = ".".join(map(str, error["loc"]))
        if place:
            problems.append(f"{place}: {error['msg']}")
        else:
            problems.append(error["msg"])
    return "; ".join(problems)


def _is_context(parameter: Parameter) -> bool:
    return parameter.annotation is ToolContext or ToolContext in get_args(parameter.annotation)


def _open_parameters(function: Callable[..., Any]) -> list[Parameter]:
    """Those that a call fills in: not *args, **kwargs or what a `partial` has fixed."""
    fixed = function.keywords if isinstance(function, partial) else {}
    parameters = []
    for parameter in inspect.signature(function, eval_str=True).parameters.values():
        is_variadic = parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
        if not is_variadic and parameter.name not in fixed:
            parameters.append(parameter)
    return parameters


def _arguments_model(name: str, parameters: list[Parameter]) -> type[BaseModel]:
    # Aliases let a parameter be called `json`, `schema` or `_x`, which a pydantic field cannot.
    fields: dict[str, Any] = {}
    for number, parameter in enumerate(parameters):
        kind = Any if parameter.annotation is Parameter.empty else parameter.annotation
        default = ... if parameter.default is Parameter.empty else parameter.default
        if isinstance(default, FieldInfo):
            fields[f"p{number}"] = Annotated[kind, default, Field(alias=parameter.name)]
        else:
            fields[f"p{number}"] = (kind, Field(default, alias=parameter.name))
    return create_model(name, __config__={"extra": "forbid"}, **fields)
