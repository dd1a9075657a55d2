"""Starts and ends tasks. Each is a visit, and its end is that of the children that it ran."""

from collections import defaultdict, deque
from dataclasses import dataclass, field

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, string
from agent_cockpit.core.sources.langgraph.graphs import Graph, Graphs, Modes, Task, TaskOutcome
from agent_cockpit.core.sources.langgraph.messages import read_message
from agent_cockpit.core.sources.langgraph.outbox import Outbox
from agent_cockpit.core.sources.langgraph.replies import Replies
from agent_cockpit.core.sources.langgraph.state import GraphState
from agent_cockpit.core.sources.langgraph.syncs import StateSyncs
from agent_cockpit.core.sources.langgraph.task_payloads import (
    TaskStart,
    calls_in,
    start_in_metadata,
)
from agent_cockpit.core.sources.langgraph.tool_calls import ToolCalls

_CANCELLED = "The graph cancelled it."
_RUN_AGAIN = "It stopped part of the way, and was run again."


@dataclass(slots=True)
class PastTasks:
    """PastTasks is what a later run must know of earlier ones, as it lists their tasks again."""

    finished: set[str] = field(default_factory=set)
    """Their visit ids."""
    paused: dict[str, Task] = field(default_factory=dict)
    """By visit id."""
    paused_replies: dict[str, list[ev.MessagesRemoved]] = field(default_factory=dict)
    """By visit id, what takes back the replies of a task that will begin again from its start."""
    supersteps: int = 0
    """They are numbered through the thread, as only some modes give LangGraph's own numbers."""


class GraphTasks:
    """This follows the tasks of one run, from whichever mode first shows each."""

    def __init__(
        self,
        outbox: Outbox,
        modes: Modes,
        graphs: Graphs,
        calls: ToolCalls,
        replies: Replies,
        syncs: StateSyncs,
        past: PastTasks,
    ) -> None:
        self._outbox = outbox
        self._modes = modes
        self._graphs = graphs
        self._calls = calls
        self._replies = replies
        self._syncs = syncs
        self._past = past
        self._ended_early: defaultdict[tuple[Graph, str], deque[tuple[Task, str]]]
        """By graph and node, each with the result that its graphs are still to be given."""
        self._ended_early = defaultdict(deque)

    # Starts

    def running(self, graph: Graph, metadata: JsonObject) -> Task | None:
        """The task that this metadata is of, started if it is new."""
        self._graphs.describe(graph, string(metadata.get("langgraph_node")), metadata)
        start = start_in_metadata(metadata)
        return None if start is None else self.ensure(graph, start)

    def listed(self, graph: Graph, start: TaskStart) -> None:
        """A resumed run lists the tasks that had finished too, and does not run them."""
        if start.id not in self._past.finished:
            self.ensure(graph, start)

    def ensure(self, graph: Graph, start: TaskStart) -> Task:
        task = graph.tasks.get(start.label)
        if task is None:
            return self.start(graph, start)
        if task.wire_step is None and start.step is not None and task.is_open:
            task.wire_step = start.step
            if task.superstep == graph.superstep:
                graph.wire_step = start.step
        return task

    def start(self, graph: Graph, start: TaskStart) -> Task:
        self._start_enclosing(graph)
        graph.has_entrypoint |= start.is_entrypoint
        graph.error = None  # A graph that goes on has handled it.
        graph.has_told_error = False
        task = Task(graph, start.node, start.id, start.kind, graph.branch, wire_step=start.step)
        calls = calls_in(start.given)
        if task.kind == "tools" and len(calls) == 1:
            task.call_id = string(calls[0]["id"])
        if task.kind == "function":
            self._place_function(task, start.caller)
        else:
            self._place_in_superstep(task)
        if task.kind == "node" and not self._modes.values:
            self._syncs.recap(graph, start.given, self.caller_of(graph))
        graph.tasks[task.label] = task
        graph.open_tasks[task.node][task] = None
        graph.working[task] = None
        self._calls.node_started(graph.branch, task.node)
        self._announce(task, calls or self._without_messages(start.given))
        return task

    def _start_enclosing(self, graph: Graph) -> None:
        """Without the `tasks` mode, only its namespace tells of the task that runs a graph."""
        unannounced = []
        while graph.outer and graph.task is None:
            unannounced.append(graph)
            graph = graph.outer
        for inner in reversed(unannounced):
            assert inner.outer is not None
            segment = inner.path[-1]
            task = None if segment.id else inner.outer.only_open_task(segment.name)
            start = TaskStart(
                segment.name, segment.id, "tools" if segment.kind == "tool" else "node"
            )
            inner.task = task or self.ensure(inner.outer, start)
            inner.task.graphs.append(inner)

    def _place_function(self, task: Task, caller_label: str) -> None:
        graph = task.graph
        task.caller = self._graphs.functions.get(caller_label) or graph.tasks.get(caller_label)
        if task.caller:
            task.above = task.caller.branch
        task.superstep = graph.superstep
        self._graphs.functions[task.label] = task
        self._graphs.function_names.add(task.node)

    def _place_in_superstep(self, task: Task) -> None:
        graph = task.graph
        paused = self._past.paused.pop(task.visit_id, None)
        if task.wire_step is None or graph.wire_step is None:
            is_next = not graph.working
        else:
            is_next = task.wire_step != graph.wire_step
        if is_next:
            self._end_left_behind(graph, task.wire_step)
            self._past.supersteps += 1
            graph.superstep = self._past.supersteps
            graph.wire_step = None
        if paused:
            graph.superstep = paused.superstep
        if task.wire_step is not None:
            graph.wire_step = task.wire_step
        task.superstep = graph.superstep

    def _end_left_behind(self, graph: Graph, step: int | None) -> None:
        if self._modes.tasks or self._modes.events or step is None:
            return
        for task in list(graph.working):
            if task.wire_step is not None and task.wire_step < step:
                self.end(task, TaskOutcome())

    def _announce(self, task: Task, given: Json) -> None:
        if task.is_child:
            self._outbox.add(ev.ChildStarted(**self._outbox.origin(task.branch), kind="branch"))
        for removal in self._past.paused_replies.pop(task.visit_id, []):
            self._outbox.add(removal)
        within = task.caller or task.graph.task
        started = ev.VisitStarted(
            **self._outbox.origin(task.branch, task.node),
            visit_id=task.visit_id,
            name=task.node,
            input=given,
            superstep=task.superstep,
            within=within.visit_id if within else None,
        )
        self._outbox.add(started)

    def _without_messages(self, given: Json) -> Json:
        if isinstance(given, dict):
            return self._syncs.split(given).values
        return given

    def caller_of(self, graph: Graph) -> str:
        """Who wrote the messages that a child's graph starts with."""
        if graph.outer is None:
            return ""
        if graph.branch[-1].kind == "tool":
            return self._graphs.name_of(graph.outer) or "parent"
        return graph.branch[-1].name

    # Ends

    def retry(self, task: Task, start: TaskStart) -> Task:
        """A node that has raised is run again. Each graph that it ran is an attempt by itself."""
        if task.is_open and (task.graphs or task.outcome is None):
            task.outcome = None
            task.graph.working[task] = None
            return task
        if task.is_open and task.outcome:
            self._close(task)
            self._replies.settle(task, set(), task.outcome.error)
            self._take_back_replies(task)
            self._end_visit(task, task.outcome, GraphState())
        return self.start(task.graph, start)

    def end(self, task: Task, outcome: TaskOutcome, *, is_early: bool = False) -> None:
        """An early end leaves the task's graphs running, as more of their frames may follow."""
        if not task.is_open:
            return
        ending = [(task, outcome)]
        for outer, of_outer in ending:  # The list grows as it is read.
            ending += self._unreported_ends(outer, of_outer)
        for each, its_outcome in reversed(ending):
            self._end_one(each, its_outcome, is_early=is_early and each is task)

    def _unreported_ends(self, task: Task, outcome: TaskOutcome) -> list[tuple[Task, TaskOutcome]]:
        """A tool that leaves its graph reports no end, nor does a graph that is not streamed."""
        has_completed = outcome.ending == "complete"
        ends = []
        for graph in task.graphs:
            # Without the `tasks` mode, nothing else tells that an attempt has died.
            was_retried = has_completed and self._modes.updates and graph is not task.graphs[-1]
            for inner in graph.all_open_tasks():
                if inner.outcome:
                    ends.append((inner, inner.outcome))
                elif was_retried:
                    ends.append((inner, TaskOutcome("failed", error=_RUN_AGAIN)))
                elif has_completed and graph.error is None:
                    ends.append((inner, TaskOutcome()))
        return ends

    def _end_one(self, task: Task, outcome: TaskOutcome, *, is_early: bool) -> None:
        self._close(task)
        written = self._syncs.split(outcome.update)
        was_left = bool(task.graphs) and (bool(task.outcome_by_tool) or self._calls.may_hand_over())
        if outcome.ending in ("complete", "failed"):
            self.settle_replies(task, written, outcome.error)
            self._settle_calls(task, outcome, written)
        if outcome.ending == "failed":
            self._take_back_replies(task)
        if self._summarized_unseen(task, written):
            self._outbox.add(ev.Spent(**self._outbox.origin(task.branch, task.node), usage=None))
        self._end_visit(task, outcome, written)
        if outcome.ending == "paused":
            self._past.paused[task.visit_id] = task
            self._past.paused_replies[task.visit_id] = self._removals(task, ev.Origin())
        elif outcome.ending == "complete":
            self._past.finished.add(task.visit_id)
            result = _result_of(task, outcome, written, was_left)
            if is_early and task.graphs:
                self._ended_early[task.graph, task.node].append((task, result))
            else:
                self._complete_children(task, result)
        else:
            self._fail_children(task, outcome)

    def update_came(self, graph: Graph, node: str) -> None:
        """All frames of the node's first task to end early have now come."""
        if waiting := self._ended_early.get((graph, node)):
            self._complete_children(*waiting.popleft())

    def settle_replies(self, task: Task, written: GraphState, error: str | None = None) -> None:
        self._replies.settle(task, {message.id for message in written.messages}, error)

    def _summarized_unseen(self, task: Task, written: GraphState) -> bool:
        """LangChain keeps the model call that writes a summary out of the `messages` mode."""
        if self._modes.events or task.graphs or self._replies.of_task(task):
            return False
        return written.replaces_messages and any(each.is_summary for each in written.messages)

    def _close(self, task: Task) -> None:
        task.is_open = False
        del task.graph.open_tasks[task.node][task]
        task.graph.working.pop(task, None)

    def _end_visit(self, task: Task, outcome: TaskOutcome, written: GraphState) -> None:
        ended = ev.VisitEnded(
            **self._outbox.origin(task.branch, task.node),
            visit_id=task.visit_id,
            ending=outcome.ending,
            error=outcome.error,
            wrote=written.values,
            also_wrote=outcome.keys or _message_keys(written),
            holder=task.graph.branch if task.is_child else None,
        )
        self._outbox.add(ended)

    def _settle_calls(self, task: Task, outcome: TaskOutcome, written: GraphState) -> None:
        """Give each call that the task ran its result or its error, if no state has."""
        branch = task.branch
        origin = self._outbox.origin(branch, task.node)
        unwritten = task.tool_results if outcome.ending == "complete" else []
        to_come = {message.tool_call_id for message in written.messages}
        for result in unwritten:
            call_id = result.tool_call_id or ""
            if call_id not in to_come and self._calls.is_open(branch, call_id):
                shown = self._syncs.returned(branch, task.node, result)
                self._outbox.add(ev.MessageDone(**origin, message=shown))
        for call_id, error in self._errors_of_calls(task, outcome).items():
            call = self._calls.find(branch, call_id)
            if call and not call.is_answered and call_id not in to_come:
                of_caller = self._outbox.origin(call.branch, task.node)
                self._outbox.add(ev.CallFailed(**of_caller, call_id=call_id, error=error))

    def _errors_of_calls(self, task: Task, outcome: TaskOutcome) -> dict[str, str]:
        if task.tool_errors or task.kind != "tools" or not outcome.error:
            return task.tool_errors
        if task.call_id:
            return {task.call_id: outcome.error}
        open_calls = self._calls.open_calls(task.branch)
        if len(open_calls) == 1:  # Of several, nothing tells which one raised.
            return {open_calls[0].request.id: outcome.error}
        return {}

    def _take_back_replies(self, task: Task) -> None:
        for removal in self._removals(task, self._outbox.frame):
            self._outbox.add(removal)

    def _removals(self, task: Task, frame: ev.Origin) -> list[ev.MessagesRemoved]:
        """For the whole replies of an attempt whose writes never reach the state."""
        removals = []
        for reply in self._replies.of_task(task):
            if reply.mode and not reply.is_dead:
                origin = frame | ev.Origin(branch=reply.speaker.branch)
                removal = ev.MessagesRemoved(**origin, message_ids=(reply.id,), why="dead attempt")
                removals.append(removal)
        return removals

    # The children of a task

    def _complete_children(self, task: Task, result: str) -> None:
        survivors = []
        for graph in task.graphs:
            if graph.error:
                self._tell_error(graph)
            else:
                survivors.append(graph)
        if task.kind == "tools":
            return  # A tool's child ends with the tool's result.
        for graph in survivors:
            own_result = result if len(survivors) == 1 else ""
            self._end_child(graph.branch, "complete", graph.answer or own_result)
        if task.is_child and not task.graphs:
            self._end_child(task.branch, "complete", result)

    def _fail_children(self, task: Task, outcome: TaskOutcome) -> None:
        ending: ev.Ending = "failed" if outcome.error else "cancelled"
        why = outcome.error or _CANCELLED
        has_culprit = any(graph.error or graph.working for graph in task.graphs)
        for graph in task.graphs:
            is_culprit = graph is task.graphs[-1] and not has_culprit
            if graph.error:
                self._tell_error(graph)
            elif graph.working or is_culprit:
                self._end_child(graph.branch, ending, why)
            else:
                self._end_child(graph.branch, "complete", graph.answer)
        for call_id, branch in task.tool_children.items():
            if call_id in self._errors_of_calls(task, outcome):
                self._end_child(branch, ending, why)
        if task.is_child and not task.graphs:
            self._end_child(task.branch, ending, why)
        graph = task.graph
        if outcome.error and graph.outer and task.kind != "function":  # Its caller may catch it.
            graph.error = graph.error or outcome.error
        if graph.error and not graph.working:
            self._tell_error(graph)

    def _tell_error(self, graph: Graph) -> None:
        if graph.error and not graph.has_told_error:
            graph.has_told_error = True
            self._end_child(graph.branch, "failed", graph.error)

    def _end_child(self, branch: Branch, ending: ev.Ending, result: str) -> None:
        self._outbox.add(ev.ChildEnded(**self._outbox.origin(branch), ending=ending, result=result))


def _message_keys(written: GraphState) -> tuple[str, ...]:
    return ("messages",) if written.has_messages else ()


def _result_of(task: Task, outcome: TaskOutcome, written: GraphState, was_left: bool) -> str:
    """What a child has handed back. Empty if that is its last reply, or it only handed over."""
    if task.kind == "function":
        message = read_message(outcome.returned) if isinstance(outcome.returned, dict) else None
        if message:
            return message.text
        return "" if outcome.returned is None else as_text(outcome.returned)
    if was_left:
        return ""
    if not task.graphs:
        match list(written.values.values()):
            case [str(text)] | [[str(text)]]:
                return text
    if written.values:
        return as_text(written.values)
    if written.messages and not task.graphs:
        return written.messages[-1].text
    return ""
