"""Reads what the wire says of a task: how it was started, and how it ended."""

import re
from dataclasses import dataclass

from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    integer,
    mapping,
    mappings,
    nested,
    string,
    strings,
)
from agent_cockpit.core.sources.langgraph.graphs import TaskKind, TaskOutcome
from agent_cockpit.core.sources.langgraph.namespaces import TOOL_NODE, is_path_of_function

PUSH = "__pregel_push"
"""The trigger of a task that a `Send` or a call to a `@task` started."""
START = "__start__"
_RETURN = "__return__"
_END = "__end__"
_SEVERAL_WRITES = "$writes"
_PAUSES = ("GraphInterrupt", "NodeInterrupt")
_LEAVES_GRAPH = "ParentCommand"
_CANCELS = ("CancelledError", "AbortError")
_REPR_OF_ERROR = re.compile(r"""(\w+)\((?:(['"])(.*)\2)?\)""", re.DOTALL)


@dataclass(slots=True)
class TaskStart:
    """A TaskStart is as much as one frame says of a task's start."""

    node: str
    id: str
    kind: TaskKind = "node"
    given: Json = None
    caller: str = ""
    """For a function, the label of the task that called it."""
    step: int | None = None
    is_entrypoint: bool = False

    @property
    def label(self) -> str:
        return f"{self.node}:{self.id}"


def start_in_payload(payload: JsonObject) -> TaskStart:
    """From the `tasks` mode."""
    start = TaskStart(string(payload.get("name")), string(payload.get("id")))
    start.given = payload.get("input")
    triggers = strings(payload.get("triggers"))
    start.kind = _kind_of(start, triggers, is_function=_is_arguments(start.given))
    start.is_entrypoint = START in triggers
    return start


def start_in_metadata(metadata: JsonObject, given: Json = None) -> TaskStart | None:
    """From the metadata of anything that runs inside a task."""
    labels = string(metadata.get("langgraph_checkpoint_ns")).split("|")
    node, _, id = labels[-1].partition(":")
    if not id or node == START:
        return None
    start = TaskStart(node, id, given=given, step=integer(metadata.get("langgraph_step")))
    triggers = strings(metadata.get("langgraph_triggers"))
    is_function = is_path_of_function(metadata.get("langgraph_path"))
    start.kind = _kind_of(start, triggers, is_function=is_function)
    start.is_entrypoint = START in triggers
    if is_function and len(labels) > 1:
        start.caller = labels[-2]
    return start


def _kind_of(start: TaskStart, triggers: list[str], *, is_function: bool) -> TaskKind:
    if PUSH in triggers and is_function:
        return "function"
    if start.node == TOOL_NODE or calls_in(start.given):
        return "tools"
    return "arm" if PUSH in triggers else "node"


def _is_arguments(given: Json) -> bool:
    """A `@task` is given its positional and its keyword arguments."""
    match given:
        case [list(), dict()]:
            return True
    return False


def calls_in(given: Json) -> list[JsonObject]:
    """The tool calls that a task was given in place of a state."""
    fields = mapping(given)
    one_call = fields.get("tool_call") or fields.get("lg_tool_call") or fields
    listed = mappings(given) or [mapping(one_call)]
    return [call for call in listed if call.keys() >= {"id", "name", "args"}]


def outcome_in_payload(payload: JsonObject) -> TaskOutcome:
    if payload.get("interrupts"):
        return TaskOutcome("paused")
    if error := payload.get("error"):
        return outcome_of_error(error)
    writes = _writes_in(payload.get("result"))
    for write in writes:
        if _RETURN in write:
            return TaskOutcome(returned=write[_RETURN])
        if _END in write:
            return TaskOutcome(update=write[_END])
    return TaskOutcome(update=writes)


def _writes_in(result: Json) -> list[JsonObject]:
    """Older servers give pairs of key and value. Newer ones wrap several writes to one key."""
    if isinstance(result, list):
        pairs = [pair for pair in result if isinstance(pair, list) and len(pair) == 2]
        return mappings(result) or [{string(key): value} for key, value in pairs]
    writes = []
    for key, value in mapping(result).items():
        several = nested(value, _SEVERAL_WRITES)
        values = several if isinstance(several, list) else [value]
        writes += [{key: each} for each in values]
    return writes


def outcome_of_output(output: Json) -> TaskOutcome:
    """A node returns its update, or commands that hold it."""
    returned = mappings(output) or [mapping(output)]
    return TaskOutcome(update=[_update_in(each) for each in returned], returned=output)


def _update_in(returned: JsonObject) -> Json:
    if "goto" in returned and ("update" in returned or "lg_name" in returned):
        return returned.get("update")
    return returned


def outcome_of_error(error: Json) -> TaskOutcome:
    """LangGraph also raises to pause a task, and to leave a graph for the outer one."""
    text = error_text(error)
    if text.startswith(_PAUSES):
        return TaskOutcome("paused")
    if text.startswith(_LEAVES_GRAPH):
        return TaskOutcome()
    if text.startswith(_CANCELS):
        return TaskOutcome("cancelled")
    return TaskOutcome("failed", error=text)


def error_text(error: Json) -> str:
    """A stream gives an error's class and message. A checkpoint gives its repr."""
    kind = string(nested(error, "error") or nested(error, "name"))
    message = string(nested(error, "message"))
    if parts := _REPR_OF_ERROR.fullmatch(string(error)):
        kind = parts[1]
        message = parts[3]
    if kind and message:
        return f"{kind}: {message}"
    return kind or message or as_text(error)
