"""Works out the ends of tasks in a stream that has neither the `tasks` nor the `events` mode."""

from collections import Counter, defaultdict
from collections.abc import Iterator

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
        only = graph.only_open_task(node)
        if not twins or (only and self._is_speaking_arm(only)):
            return self._start_silent(graph, node)
        return only

    def _start_silent(self, graph: Graph, node: str) -> Task:
        return self._tasks.start(graph, TaskStart(node, new_id()))

    def _is_speaking_arm(self, task: Task) -> bool:
        replies = self._replies.of_task(task)
        return task.is_child and bool(replies) and replies[-1].will_mark_end and not replies[-1].ended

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
            self._tasks.end(task, TaskOutcome(keys=keys), is_inferred=True)


def _signs_in(written: GraphState, update: Json) -> Iterator[str]:
    for message in reversed(written.messages):
        yield message.id
    for value in [update, *written.values.values()]:
        items = value if isinstance(value, list) else [value]
        for item in items:
            if isinstance(item, str):
                yield item
