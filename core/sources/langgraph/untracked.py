"""Works out the ends of tasks in a stream that has neither the `tasks` nor the `events` mode."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import filterfalse, islice

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.decoding.loose_json import new_id
from agent_cockpit.core.sources.langgraph.graphs import Graph, Task, TaskOutcome
from agent_cockpit.core.sources.langgraph.replies import Replies
from agent_cockpit.core.sources.langgraph.state import GraphState
from agent_cockpit.core.sources.langgraph.task_payloads import TaskStart
from agent_cockpit.core.sources.langgraph.tasks import GraphTasks


class UntrackedTasks:
    """An update names its node and not its task, so this finds the task that it must be of."""

    def __init__(self, tasks: GraphTasks, replies: Replies) -> None:
        self._tasks = tasks
        self._replies = replies
        self._speakers: dict[str, Task | None] = {}
        """By the id and by the text of a message, its task. None if that could be several."""
        self._unplaced: Counter[tuple[Graph, str]] = Counter()
        """By graph and node, the updates that could each be of any of several tasks."""
        self._unplaced_keys: defaultdict[tuple[Graph, str], dict[str, None]] = defaultdict(dict)

    def said(self, task: Task, *signs: str) -> None:
        for sign in filter(None, signs):
            is_shared = self._speakers.get(sign, task) is not task
            self._speakers[sign] = None if is_shared else task

    def task_of(self, graph: Graph, node: str, written: GraphState, update: Json) -> Task | None:
        """A node that said nothing is first heard of here. None if it is one of several."""
        twins = graph.open_tasks[node]
        for sign in _signs_in(written, update):
            task = self._speakers.get(sign)
            while task and task.graph is not graph:
                task = task.graph.task
            if task in twins:
                return task
        quiet = list(islice(filterfalse(self._is_speaking, twins), 2))
        if len(quiet) > 1:
            return None
        if quiet:
            return quiet[0]
        return self._tasks.start(graph, TaskStart(node, new_id()))

    def _is_speaking(self, task: Task) -> bool:
        """Whether it is a child in the middle of a reply, and so cannot have ended."""
        if not task.is_child and not task.graphs:
            return False
        return any(self._has_open_reply(each) for each in _with_tasks_inside(task))

    def _has_open_reply(self, task: Task) -> bool:
        replies = self._replies.of_task(task)
        return bool(replies) and replies[-1].will_mark_end and not replies[-1].ended

    def unplaced(self, graph: Graph, node: str, written: GraphState) -> None:
        """Once there is an update for each of the node's tasks, all have ended."""
        self._unplaced[graph, node] += 1
        self._unplaced_keys[graph, node] |= dict.fromkeys(written.values)
        if written.has_messages:
            self._unplaced_keys[graph, node]["messages"] = None
        if self._unplaced[graph, node] >= len(graph.open_tasks[node]):
            self._end_all_of(graph, node)

    def superstep_ended(self, graph: Graph) -> None:
        for node in list(graph.open_tasks):
            self._end_all_of(graph, node)

    def _end_all_of(self, graph: Graph, node: str) -> None:
        del self._unplaced[graph, node]
        keys = tuple(self._unplaced_keys.pop((graph, node), ()))
        for task in list(graph.open_tasks[node]):
            self._tasks.end(task, TaskOutcome(keys=keys))


def _with_tasks_inside(task: Task) -> list[Task]:
    tasks = [task]
    for each in tasks:  # The list grows as it is read.
        for graph in each.graphs:
            tasks.extend(graph.working)
    return tasks


def _signs_in(written: GraphState, update: Json) -> Iterator[str]:
    for message in reversed(written.messages):
        yield message.id
    for value in [update, *written.values.values()]:
        items = value if isinstance(value, list) else [value]
        for item in items:
            if isinstance(item, str):
                yield item
