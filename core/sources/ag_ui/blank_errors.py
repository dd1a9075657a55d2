"""Works out what the errors in RAW frames were, which ag-ui-langgraph sends with no class or text.

LangGraph raises to pause, to leave a graph and to cancel a task too, and all of these come as `{}`.
Only what follows tells them apart, so each such frame is held back until then.
"""

from collections.abc import Callable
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

_PAUSE = "GraphInterrupt"
_LEAVES_GRAPH = "ParentCommand"
_CANCEL = "CancelledError"
_UNTOLD = "It raised an error, whose text the server does not pass on."


@dataclass(frozen=True, slots=True)
class _Frame:
    """This is one callback of LangChain's, and where in the graph it comes from."""

    raw: JsonObject
    tasks: list[str]
    """The labels of its task and of those above, from the top."""

    @classmethod
    def of(cls, raw: JsonObject) -> "_Frame":
        namespace = string(nested(raw, "metadata", "langgraph_checkpoint_ns"))
        return cls(raw, namespace.split("|") if namespace else [])

    @property
    def node(self) -> str:
        return self.tasks[-1].partition(":")[0] if self.tasks else ""

    @property
    def superstep(self) -> int:
        return integer(nested(self.raw, "metadata", "langgraph_step")) or 0

    @property
    def is_of_node(self) -> bool:
        """Rather than of a runnable inside the node."""
        return any(tag.startswith("graph:") for tag in strings(self.raw.get("tags")))

    def is_within(self, other: "_Frame") -> bool:
        run_id = other.raw["run_id"]
        return self.raw["run_id"] == run_id or run_id in strings(self.raw.get("parent_ids"))

    def raising(self, error: str) -> JsonObject:
        return self.raw | {"data": mapping(self.raw["data"]) | {"error": error}}


class BlankErrors:
    """This passes a run's callbacks on, with a class or a text in each error that had none."""

    def __init__(self) -> None:
        self._held: list[_Frame] = []
        self._texts: dict[str, str] = {}
        """By the label of a task, the error of the sub-agent that it ran."""
        self._handed_out: dict[str, Json] = {}
        """By the label of a task, the update with which a command left the graph that it runs."""

    def subagent_failed(self, tag: str, error: str) -> None:
        self._texts[tag] = error

    def read(self, raw: JsonObject) -> list[JsonObject]:
        kind = raw["event"]
        if kind.endswith("_error") and _is_blank(nested(raw, "data", "error")):
            self._held.append(_Frame.of(raw))
            return []
        if kind.endswith("_end"):
            self._note_command(raw)
        if not self._held:
            return [raw]
        frame = _Frame.of(raw)
        if kind == "on_chain_stream" and not frame.tasks:
            return [*self._graph_wrote(nested(raw, "data", "chunk")), raw]
        if kind.endswith("_end"):
            return [*self._caught_by(frame), raw]
        if kind.endswith("_start"):
            return [*self._gone_past_by(frame), raw]
        return [raw]

    def run_failed(self, error: str) -> list[JsonObject]:
        """The exception's notes name each task that it went through. The others were cancelled."""
        held = self._take(lambda frame: True)
        notes = " ".join(as_text(nested(each.raw, "data", "error", "__notes__")) for each in held)
        named = {label for each in held for label in each.tasks if _is_named_in(label, notes)}
        released = []
        for frame in held:
            is_cancelled = bool(named and frame.tasks) and frame.tasks[-1] not in named
            released.append(frame.raising(_CANCEL if is_cancelled else error))
        return released

    def run_finished(self, *, is_paused: bool) -> list[JsonObject]:
        held = self._take(lambda frame: True)
        return [frame.raising(_PAUSE if is_paused else self._text_of(frame)) for frame in held]

    def _graph_wrote(self, chunk: Json) -> list[JsonObject]:
        """A task that raised has paused if its graph now asks, and ended well if it has writes."""
        labels: list[str] = []
        written = mapping(chunk)
        if isinstance(chunk, list) and chunk:
            labels = strings(chunk[0])
            written = mapping(chunk[-1])
        released = []
        tasks = [each for each in self._held if each.tasks and each.is_of_node]
        for task in [each for each in tasks if each.tasks[:-1] == labels]:
            if "__interrupt__" in written:
                released += [frame.raising(_PAUSE) for frame in self._take_within(task)]
            elif task.node in written and self._has_left_its_graph(task):
                released += self._completed(task, written[task.node])
        return released

    def _note_command(self, ended: JsonObject) -> None:
        command = mapping(nested(ended, "data", "output"))
        if command.get("graph") == "__parent__":
            for label in _Frame.of(ended).tasks[-2:-1]:
                self._handed_out[label] = command.get("update")

    def _has_left_its_graph(self, task: _Frame) -> bool:
        """For a task that its graph has gone past. A real error leaves a graph with a note."""
        if not task.is_of_node or nested(task.raw, "data", "error", "__notes__"):
            return False
        if task.tasks[-1] in self._handed_out:
            return True
        # The arms of a `Send` share a name, so the writes of one tell nothing of another.
        if "__pregel_push" in strings(nested(task.raw, "metadata", "langgraph_triggers")):
            return False
        return any(each.tasks[:-1] == task.tasks for each in self._held)

    def _completed(self, task: _Frame, update: Json) -> list[JsonObject]:
        inner = [frame for frame in self._take_within(task) if frame is not task]
        ended = task.raw | {"event": "on_chain_end", "data": {"output": update}}
        return [*(frame.raising(_LEAVES_GRAPH) for frame in inner), ended]

    def _caught_by(self, ended: _Frame) -> list[JsonObject]:
        """What ends well has caught the errors of all that it ran."""
        if not ended.tasks:
            return []  # The graph ends well when it pauses, too.
        caught = self._take(lambda frame: frame.is_within(ended))
        told = _error_in_results(nested(ended.raw, "data", "output"))
        return [frame.raising(told or self._text_of(frame)) for frame in caught]

    def _gone_past_by(self, started: _Frame) -> list[JsonObject]:
        """What is tried again has failed. One that a later step follows may have left its graph.

        The writes of a graph within another may come only after its next step has begun.
        """
        passed = [each for each in self._held if _goes_past(started, each)]
        released = []
        for task in passed:
            if started.tasks != task.tasks and self._has_left_its_graph(task):
                released += self._completed(task, self._handed_out.get(task.tasks[-1]))
        for failed in passed:
            released += [frame.raising(self._text_of(frame)) for frame in self._take_within(failed)]
        return released

    def _text_of(self, frame: _Frame) -> str:
        for label in reversed(frame.tasks):
            if label in self._texts:
                return self._texts[label]
        return _UNTOLD

    def _take_within(self, outer: _Frame) -> list[_Frame]:
        return self._take(lambda frame: frame.is_within(outer))

    def _take(self, is_wanted: Callable[[_Frame], bool]) -> list[_Frame]:
        taken = [frame for frame in self._held if is_wanted(frame)]
        self._held = [frame for frame in self._held if not is_wanted(frame)]
        return taken


def _is_blank(error: Json) -> bool:
    return isinstance(error, dict) and not string(error.get("message"))


def _is_named_in(label: str, notes: str) -> bool:
    id = label.partition(":")[2]
    return bool(id) and id in notes


def _goes_past(started: _Frame, failed: _Frame) -> bool:
    if started.tasks == failed.tasks:
        is_of_models = all("chat_model" in each.raw["event"] for each in (started, failed))
        return is_of_models or started.raw.get("name") == failed.raw.get("name")
    is_of_one_graph = bool(failed.tasks) and started.tasks[:-1] == failed.tasks[:-1]
    return is_of_one_graph and started.superstep > failed.superstep


def _error_in_results(output: Json) -> str:
    """A node that runs tools tells the model of an error in a result."""
    failed = [
        each for each in mappings(nested(output, "messages")) if each.get("status") == "error"
    ]
    return as_text(failed[0].get("content")) if len(failed) == 1 else ""
