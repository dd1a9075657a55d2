"""The content of a call: what it was given, as texts and not as ids.

Resuming compares ids, which say that a step is at the same place. A fork compares content, which
says that a call would be the same call. Journals hold these parts, so their text must not change.
"""

import ast
import inspect
import textwrap
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from types import CodeType
from typing import Any

from agent_cockpit.core.engine.host import Question
from agent_cockpit.core.engine.step_ids import short_id
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message
from agent_cockpit.core.models.base import Model, ModelRequest
from agent_cockpit.core.store.codec import to_json
from agent_cockpit.core.store.hiding import hidden
from agent_cockpit.core.store.journal import CONTENT

Content = dict[str, str]
"""By part: a name, or a hash. A part that is missing is unknown, and is taken to be unchanged."""

MODEL = "model"
TOOL = "tool"
"""Also a function node, or what a custom agent passes to `step`."""
QUESTION = "question"

_ALWAYS_KNOWN = ("kind", "agent", "name", "instruction", "tools", "messages", "arguments")


def of_request(request: ModelRequest, model: Model) -> Content:
    content = of_conversation(request)
    content["definitions"] = hash_of(request.tools)
    content["settings"] = _hash_of_settings(request, getattr(model, "settings", None))
    if model.name:
        content["model"] = hidden(model.name)
    script_for = getattr(model, "script_for", None)
    if script_for:
        content["script"] = hash_of(script_for(request.agent))
    return content


def of_conversation(request: ModelRequest) -> Content:
    """The parts that can be worked out from events, for a call that the first release made."""
    return {
        "kind": MODEL,
        "agent": request.agent,
        "instruction": hash_of(request.instruction),
        "tools": hash_of([tool.name for tool in request.tools]),
        "messages": hash_of([substance_of(message) for message in request.messages]),
        "settings": _hash_of_settings(request, None),
    }


def of_call(
    agent: str, name: str, args: Mapping[str, Json], function: Callable[..., Any] | None = None
) -> Content:
    content = {"kind": TOOL, "agent": agent, "name": hash_of(name), "arguments": hash_of(args)}
    code = _code_of(function)
    if code:
        content["code"] = code
    return content


def of_question(agent: str, question: Question) -> Content:
    name = hash_of(question.text)
    return {"kind": QUESTION, "agent": agent, "name": name, "arguments": hash_of(question.args)}


def key_of(content: Content) -> tuple[str | None, ...]:
    """Two calls with different keys are different calls."""
    return tuple(map(content.get, _ALWAYS_KNOWN))


def changed_parts(recorded: Content, now: Content) -> list[str]:
    changed = []
    for part, value in now.items():
        if part == "model" and part in recorded:
            # The first release noted only which models the thread as a whole had.
            is_same = value == recorded[part] or value in recorded[part].split(", ")
        else:
            is_same = value == recorded.get(part, value)
        if not is_same:
            changed.append(part)
    return changed


def as_hashes(content: Content) -> dict[str, str]:
    """As a step record holds it, beside the hashes that resuming checks."""
    return {CONTENT + part: value for part, value in content.items()}


def in_hashes(hashes: Mapping[str, str]) -> Content:
    return {
        part.removeprefix(CONTENT): value
        for part, value in hashes.items()
        if part.startswith(CONTENT)
    }


def hash_of(value: Json) -> str:
    """Without secrets, so that an export tells nothing of one, and fits where none is set."""
    return short_id(to_json(hidden(value)))


def substance_of(message: Message) -> Json:
    """Ids and thinking are left out: a reply that says the same again is the same reply."""
    calls = [[call.name, _sorted(call.args), call.malformed] for call in message.tool_calls]
    return [message.role, message.text, calls, message.failed, message.attachments]


def _sorted(args: Mapping[str, Json]) -> dict[str, Json]:
    return dict(sorted(args.items()))


def _hash_of_settings(request: ModelRequest, of_model: Mapping[str, Json] | None) -> str:
    return hash_of([_sorted({**(of_model or {}), **request.settings}), request.tool_choice])


def _code_of(function: Callable[..., Any] | None) -> str | None:
    """A hash of the function's own source. None if it has none, or is one of Cockpit's."""
    while isinstance(function, partial):
        function = function.func
    if function is None:
        return None
    function = inspect.unwrap(function)
    code = getattr(function, "__code__", None)
    if code is None or str(function.__module__).startswith("agent_cockpit.core."):
        return None
    return _hash_of_source(code)


@lru_cache(maxsize=1024)
def _hash_of_source(code: CodeType) -> str | None:
    """Comments and layout do not count."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(code)))
    except (OSError, SyntaxError):
        return None
    return hash_of(ast.unparse(tree))
