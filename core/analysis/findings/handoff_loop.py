"""The turn went round a cycle of agents three times, with no work between."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from agent_cockpit.core.analysis.findings.finding import MOST_NAMED, Evidence, Finding
from agent_cockpit.core.analysis.findings.progress import gist, is_work, things_said
from agent_cockpit.core.analysis.findings.rule import News, Rule
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.view.facts import Artifact, HandOver, ToolRun
from agent_cockpit.core.view.streams import Child, Stream, Write
from agent_cockpit.core.view.transcript import Entry

_ROUNDS = 3
_LONGEST_CYCLE = 8


class HandoffLoop(Rule):
    ID = "handoff-loop"
    GENERAL_ADVICE = (
        "Say in each agent's instruction and description which requests are its own, "
        "and take the way back out of one agent's 'transfers'."
    )

    def prepare(self) -> None:
        self._chains: defaultdict[Stream, list[HandOver]] = defaultdict(list)
        """By team, its hand-overs in order."""
        self._outputs: list[Write | Artifact | ToolRun] = []

    def read(self, news: News) -> None:
        concerned: defaultdict[Stream, set[int]] = defaultdict(set)
        for occurrence in news.occurrences:
            if isinstance(occurrence, Write | Artifact | ToolRun):
                self._outputs.append(occurrence)
            elif isinstance(occurrence, HandOver):
                team = _team_of(occurrence.stream)
                concerned[team].add(len(self._chains[team]))
                self._chains[team].append(occurrence)
        for stream, entry in news.messages:
            for team in stream.lineage():
                if team in self._chains:
                    concerned[team].update(_judged_by(entry, self._chains[team]))
        for team, indexes in concerned.items():
            for index in indexes:
                self.conclude(self._chains[team][index], self._judge(team, index))

    def _judge(self, team: Stream, index: int) -> Finding | None:
        cycle = self._idle_cycle(team, index)
        if not cycle or self._idle_cycle(team, index - 1):
            return None
        agents = [step.giver or "an agent" for step in cycle]
        evidence = []
        for step in cycle[:MOST_NAMED]:
            if step.call and step.call.entry.text.length:
                evidence.append(Evidence.of(f"{step.giver} said", str(step.call.entry.text)))
        last = cycle[-1]
        return Finding(
            rule=self.ID,
            agents=tuple(dict.fromkeys(agents)),
            message=(
                f"The turn went round {' → '.join([*agents, last.target])} three times, "
                "with no tool call and nothing new said or written."
            ),
            fix=self.fix,
            stream=last.stream,
            message_id=last.call.entry.id if last.call else None,
            at=last.at,
            evidence=tuple(evidence),
            cause=frozenset(agents),
        )

    def _idle_cycle(self, team: Stream, index: int) -> list[HandOver]:
        """The last of three idle rounds that end with this hand-over, if they do."""
        chain = self._chains[team]
        for length in range(1, _LONGEST_CYCLE + 1):
            start = index + 1 - _ROUNDS * length
            if start < 0:
                break
            steps = chain[start : index + 1]
            if _goes_round(steps, length):
                return steps[-length:] if self._is_idle(team, steps, length) else []
        return []

    def _is_idle(self, team: Stream, steps: list[HandOver], length: int) -> bool:
        if self.runs.opening(steps[0].at) != self.runs.opening(steps[-1].at):
            return False
        agents = {step.target for step in steps}
        said: set[str] = set()
        for entry in self._lead_up(steps[0]):
            said.update(things_said(entry, agents))
        for number, (previous, step) in enumerate(pairwise(steps), 1):
            for entry in self._between(team, previous, step):
                if entry.is_from_user or any(is_work(call, agents) for call in entry.calls):
                    return False
                if _is_answer(entry, step):
                    return False
                things = things_said(entry, agents)
                if number >= length and not said.issuperset(things):
                    return False
                said.update(things)
        last_round_began = steps[-length - 1].at
        earlier = self._written(team, steps[0].at, last_round_began)
        return self._written(team, last_round_began, steps[-1].at) <= earlier

    def _lead_up(self, step: HandOver) -> Iterator[Entry]:
        """The giver's last words before it."""
        if step.call:
            yield step.call.entry
        for entry in self.dialogue.of(step.stream).until(_moment_of(step)):
            if entry.author != step.giver:
                return
            yield entry

    def _between(self, team: Stream, previous: HandOver, step: HandOver) -> Iterator[Entry]:
        everywhere = self.dialogue.everywhere
        entries = everywhere.since(previous.at)
        if previous.call:
            entries = everywhere.after(previous.call.entry)
        for entry in entries:
            is_past = step.call is not None and entry.number > step.call.entry.number
            if is_past or entry.began.number > step.at:
                return
            stream = self.dialogue.stream_of(entry)
            if stream and team in stream.lineage() and self.dialogue.find(entry.id) is entry:
                yield entry

    def _written(self, team: Stream, after: int, until: int) -> set[str]:
        start = bisect_right(self._outputs, after, key=lambda output: output.at)
        end = bisect_right(self._outputs, until, key=lambda output: output.at)
        written = set()
        for output in self._outputs[start:end]:
            if isinstance(output, Artifact) and team in output.stream.lineage():
                written.add(f"{output.name} {output.at}")
            elif isinstance(output, ToolRun) and team in output.stream.lineage():
                if not output.event.call_id:  # One that a model called is judged by its call.
                    written.add(f"{output.event.name} {output.at}")
            elif isinstance(output, Write) and team in output.writer_stream.lineage():
                written.add(f"{output.key} {gist(as_text(output.value))}")
        return written


def _team_of(stream: Stream) -> Stream:
    """Agents that pass the turn around may each run as a subgraph of one owner."""
    while isinstance(stream, Child) and stream.kind == "subgraph":
        stream = stream.owner
    return stream


def _is_answer(entry: Entry, step: HandOver) -> bool:
    """A worker has finished with a reply, and only then is the turn taken back for it."""
    is_reply = entry.role == "assistant" and entry.text.length > 0 and not entry.calls
    return is_reply and step.call is not None and entry.author == step.giver


def _moment_of(step: HandOver) -> int:
    return step.call.entry.began.number if step.call else step.at


def _judged_by(entry: Entry, chain: list[HandOver]) -> range:
    """The hand-overs whose rounds may hold this message."""
    first = bisect_left(chain, entry.began.number, key=lambda step: step.at)
    last = bisect_right(chain, entry.began.number, key=_moment_of) + _ROUNDS * _LONGEST_CYCLE
    return range(first, min(len(chain), last + 1))


def _goes_round(steps: list[HandOver], length: int) -> bool:
    if any(step.target != following.giver for step, following in pairwise(steps)):
        return False
    if steps[-1].target != steps[0].giver:
        return False
    givers = [step.giver for step in steps]
    return givers == givers[:length] * _ROUNDS
