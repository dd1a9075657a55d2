"""Tools made from plain typed Python functions."""

import asyncio
import contextvars
import inspect
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, Field, PydanticUserError, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from agent_cockpit.core.engine.tools.processes import kill_all, started_by_thread
from agent_cockpit.core.errors import CockpitError, InputError, describe
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.models.base import ToolSpec

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


class ToolError(CockpitError):
    """A call that cannot work. The model is told why, so that it can try another."""


class Tool:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        inner = function.func if isinstance(function, partial) else function
        name = getattr(inner, "__name__", "")
        if not callable(function) or not _NAME.fullmatch(name):
            raise InputError(
                f"{name or function!r} cannot be a tool. Give a function made with 'def', "
                "named with letters, digits and underscores."
            )
        try:
            self._parameters = _parameters(function)
            self._arguments = _arguments_model(name, self._parameters)
            schema = self._arguments.model_json_schema()
        except (PydanticUserError, NameError, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f"The tool {name!r} has a parameter that a model cannot fill in "
                f"({describe(error).splitlines()[0].partition('. ')[0]}). "
                "Use types such as str, int, bool, list, dict or a pydantic model."
            ) from error
        for described in (schema, *schema["properties"].values()):
            described.pop("title", None)
        self.spec = ToolSpec(name, inspect.getdoc(inner) or "", schema)

    def check(self, args: dict[str, Json]) -> None:
        self._bound(args)

    async def call(self, args: dict[str, Json]) -> str:
        return as_text(await self.value(args))

    async def value(self, args: dict[str, Json]) -> Json:
        return await call_function(self._bound(args))

    def _bound(self, args: dict[str, Json]) -> Callable[[], Any]:
        try:
            checked = self._arguments.model_validate(args)
        except ValidationError as invalid:
            raise ToolError(
                f"Wrong arguments for {self.spec.name}. {problems_in(invalid)}."
            ) from None
        except Exception as error:  # From a validator of the user's own.
            raise ToolError(describe(error)) from error
        given = list(zip(self._parameters, (value for _, value in checked), strict=True))
        return partial(
            self.function,
            *(value for p, value in given if p.kind is p.POSITIONAL_ONLY),
            **{p.name: value for p, value in given if p.kind is not p.POSITIONAL_ONLY},
        )


def problems_in(invalid: ValidationError) -> str:
    places = ((".".join(map(str, error["loc"])), error["msg"]) for error in invalid.errors())
    return "; ".join(f"{place}: {problem}" if place else problem for place, problem in places)


def as_json(value: Any) -> Json:
    return value if isinstance(value, str) else to_jsonable_python(value, fallback=str)


async def call_function(call: Callable[[], Any]) -> Json:
    """Call a sync or async function without blocking, and give its result as JSON."""
    result = call() if inspect.iscoroutinefunction(call) else await _in_thread(call)
    return as_json(await result if inspect.isawaitable(result) else result)


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    every = inspect.signature(function, eval_str=True).parameters.values()
    fixed = function.keywords if isinstance(function, partial) else {}
    return [
        p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name not in fixed
    ]


def _arguments_model(name: str, parameters: list[inspect.Parameter]) -> type[BaseModel]:
    # Aliases let a parameter be called `json`, `schema` or `_x`, which a pydantic field cannot.
    fields: dict[str, Any] = {}
    for number, parameter in enumerate(parameters):
        kind = Any if parameter.annotation is parameter.empty else parameter.annotation
        default = ... if parameter.default is parameter.empty else parameter.default
        if isinstance(default, FieldInfo):
            fields[f"p{number}"] = Annotated[kind, default, Field(alias=parameter.name)]
        else:
            fields[f"p{number}"] = (kind, Field(default, alias=parameter.name))
    return create_model(name, __config__={"extra": "forbid"}, **fields)


async def _in_thread(call: Callable[[], Any]) -> Any:
    """A daemon thread each: a pool would queue parallel calls, and a stuck one would block exit."""
    outcome: Future[Any] = Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(call())
            except StopIteration:  # A future cannot carry it.
                outcome.set_exception(RuntimeError("the tool raised StopIteration"))
            except BaseException as error:
                outcome.set_exception(error)

    thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
    thread.start()
    try:
        return await asyncio.wrap_future(outcome)
    except asyncio.CancelledError:
        # A thread cannot be stopped, but what it is waiting for can.
        kill_all(started_by_thread(thread.native_id))
        raise
