"""The answers that the arms of a fan-out, or the nodes of one graph step, left for what follows."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from operator import attrgetter

from agent_cockpit.core.analysis.findings.quoting import pieces_of, quotes, squeezed
from agent_cockpit.core.analysis.findings.runs import Runs
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.view.facts import ArmAnswer, RequestMade
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Stream, Visit, Write
from agent_cockpit.core.view.transcript import Entry

_SUPERSTEP = attrgetter("superstep")
_FEWEST_WORDS_OF_A_SENTENCE = 3
_MOST_WORDS_OF_A_TITLE = 12


@dataclass(frozen=True, slots=True)
class Answer:
    author: str
    message_id: str
    text: str
    pieces: tuple[str, ...]
    write: Write | None
    """By which it went into the state."""


@dataclass(slots=True)
class _Step:
    superstep: int
    visits: set[Visit]
    is_followed: bool = False
    """A request of the next step has been judged."""


class Answers:
    """Answers follows the visits and writes of a thread, to say what a request should hold."""

    def __init__(self, view: RunView, runs: Runs) -> None:
        self._view = view
        self._runs = runs
        self._steps: defaultdict[Hashable, list[_Step]] = defaultdict(list)
        """By graph and run, in order. Their numbers may have gaps."""
        self._inner: defaultdict[Visit, dict[Visit, None]] = defaultdict(dict)
        self._writes: defaultdict[Stream, list[Write]] = defaultdict(list)
        """By child, what it and those below it have written."""

    def take_visit(self, visit: Visit) -> None:
        if visit.within:
            self._inner[visit.within][visit] = None
        if visit.superstep is not None:
            graph = visit.stream
            if isinstance(graph, Child) and graph.kind == "branch":
                graph = graph.owner
            steps = self._steps[graph, self._runs.opening(visit.began.number)]
            index = bisect_left(steps, visit.superstep, key=_SUPERSTEP)
            if index == len(steps) or steps[index].superstep != visit.superstep:
                steps.insert(index, _Step(visit.superstep, set()))
            steps[index].visits.add(visit)

    def take_write(self, write: Write) -> None:
        for stream in write.writer_stream.lineage():
            if isinstance(stream, Child):
                self._writes[stream].append(write)

    def of_arm(self, given: ArmAnswer) -> Answer:
        pieces = pieces_of(given.text)
        write = _write_of(pieces, self._writes[given.arm][::-1])
        return Answer(given.arm.name, given.message_id, given.text, pieces, write)

    def of_step_before(self, made: RequestMade) -> list[Answer]:
        """If this is the first request of the graph step after one in which several answered."""
        for graph in made.stream.lineage():
            step = self._step_before(graph, made.at)
            if step is None or len(step.visits) < 2 or step.is_followed:
                continue
            step.is_followed = True
            visits = sorted(step.visits, key=lambda visit: visit.number)
            answers = [answer for answer in map(self._of_visit, visits) if answer]
            if len(answers) > 1:
                return answers
        return []

    def _step_before(self, graph: Stream, at: int) -> _Step | None:
        """The one before that of the graph's own node which is running at this moment."""
        begun = bisect_right(graph.visits, at, key=lambda visit: visit.began.number)
        if not begun:
            return None
        visit = graph.visits[begun - 1]
        if visit.superstep is None or (visit.ended and visit.ended.number < at):
            return None
        steps = self._steps[graph, self._runs.opening(at)]
        index = bisect_left(steps, visit.superstep, key=_SUPERSTEP)
        return steps[index - 1] if index else None

    def _of_visit(self, visit: Visit) -> Answer | None:
        """Only a model's prose that the node passed on as it is. Code may have read any other."""
        reply = max(self._replies_in(visit), key=lambda entry: entry.number, default=None)
        if visit.status != "complete" or reply is None or reply.calls:
            return None
        text = str(reply.text).strip()
        if not _is_prose(text):
            return None
        pieces = pieces_of(text)
        write = _write_of(pieces, [write for write in visit.wrote.values() if write])
        is_in_conversation = None in visit.wrote.values() and reply.is_in_state
        if write is None and not is_in_conversation:
            return None
        return Answer(visit.name, reply.id, text, pieces, write)

    def _replies_in(self, visit: Visit) -> list[Entry]:
        visits = [visit]
        replies = []
        for each in visits:  # The list grows as it is read.
            visits.extend(self._inner.get(each, ()))
            replies += [entry for entry in each.entries if entry.id in self._view.requests.by_reply]
        return replies


def _write_of(pieces: tuple[str, ...], writes: list[Write]) -> Write | None:
    for write in writes:
        if quotes(squeezed(as_text(write.value)), pieces):
            return write
    return None


def _is_prose(text: str) -> bool:
    """Not a label, a title or data, which are there for code or for the user."""
    words = len(text.split())
    if text.startswith(("{", "[", "```")) or words < _FEWEST_WORDS_OF_A_SENTENCE:
        return False
    return words > _MOST_WORDS_OF_A_TITLE or text.endswith((".", "!"))
