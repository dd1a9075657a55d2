"""Tells a run that is under way from its checkpoints, where its own stream would say less."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator

from agent_cockpit.core.formats.json import as_text, parse_json
from agent_cockpit.core.formats.sse import Frame
from agent_cockpit.core.sources.decoding.decoder import Packet
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    mappings,
    nested,
    string,
    strings,
)
from agent_cockpit.core.sources.langgraph.decoder import LangGraphDecoder
from agent_cockpit.core.sources.langgraph.history import Checkpoint, ThreadHistory, read_time
from agent_cockpit.core.sources.live.client import Emit

_MODES_OF_HISTORY = {"values", "tasks"}
_REST_PER_SECOND_OF_READING = 3


def by_run(checkpoints: list[Checkpoint]) -> Iterator[tuple[str, list[Checkpoint]]]:
    """The checkpoints of each run, under its id. An edit of the state goes with the next run."""
    group: list[Checkpoint] = []
    for checkpoint in checkpoints:
        run_id = group[-1].run_id if group else ""
        if run_id and checkpoint.run_id != run_id:
            yield run_id, group
            group = []
        group.append(checkpoint)
    if group:
        yield group[-1].run_id or group[-1].id, group


def streams_all(run: JsonObject) -> bool:
    """Whether whoever started the run asked for all that its checkpoints will hold."""
    if nested(run, "kwargs", "config", "configurable", "checkpoint_id"):
        return False  # Only they show whether it forks the thread.
    modes = strings(nested(run, "kwargs", "stream_mode"))
    return bool(nested(run, "kwargs", "subgraphs")) and _MODES_OF_HISTORY.issubset(modes)


async def packets_of_resume(
    history: ThreadHistory, paused: Checkpoint, since: float
) -> AsyncIterator[Packet]:
    """A resumed run that stops again within the same step leaves no checkpoint of its own.

    What it did is in the one that it resumed: what happened there since, and the open questions.
    """
    async for packet in history.packets(paused, is_latest=True):
        task = mapping(packet.data) if packet.event.startswith("tasks") else {}
        if task.get("interrupts") or task.get("error") or (packet.time or 0) >= since:
            yield packet


def is_resume(run: JsonObject) -> bool:
    return "kwargs" in run and nested(run, "kwargs", "input") is None


class RunRetelling:
    """This takes a run's steps and children from its checkpoints, and its words from its stream."""

    def __init__(
        self,
        history: ThreadHistory,
        decoder: LangGraphDecoder,
        emit: Emit,
        hear: Callable[[Frame], None],
        after: str,
    ) -> None:
        """The decoder has begun the run. `after` is the id of a checkpoint before it, or empty."""
        self.last_whole = after
        """The id of the last checkpoint that has been told with all its tasks."""
        self._history = history
        self._decoder = decoder
        self._run_id = decoder.run_id
        self._emit = emit
        self._hear = hear
        self._has_begun = False
        self._told: Counter[str] = Counter()
        """The packets of the checkpoint after that, which is read again until its tasks end."""
        self._finished: set[str] = set()
        """The ids of the messages and tasks that the checkpoints have told whole."""
        self._streaming: set[str] = set()
        self._rests_until = 0.0
        self._error: Frame | None = None

    async def hear(self, frame: Frame) -> None:
        mode = frame.event.partition("|")[0].partition("/")[0]
        if mode == "error":
            self._error = frame  # It ends the run, so the steps before it must come first.
        elif mode == "messages":
            await self._hear_words(frame)
        elif mode == "custom":
            self._hear(frame)
        else:
            await self._read_unless_resting()

    async def finish(self, run: JsonObject) -> None:
        await self.read(is_over=True)
        if not self._has_begun and is_resume(run):
            found = await self._history.checkpoints(after=self.last_whole)
            since = read_time(run.get("created_at")) or 0
            for paused in found[-1:]:
                async for packet in packets_of_resume(self._history, paused, since):
                    self._emit(self._decoder.decode(packet))
        if self._error:
            self._hear(self._error)

    async def read(self, *, is_over: bool = False) -> None:
        """Tell what the checkpoints have gained."""
        found = await self._history.checkpoints(after=self.last_whole)
        of_run = [each for each in found if each.run_id == self._run_id]
        if of_run and not self._has_begun:
            self._has_begun = True
            ids = [self.last_whole, *(each.id for each in found)]
            await self._tell_fork(of_run[0], latest_id=ids[found.index(of_run[0])])
        for checkpoint in of_run[:-1]:
            await self._tell(checkpoint, is_latest=False)
            self.last_whole = checkpoint.id
            self._told.clear()
        if of_run:
            await self._tell(of_run[-1], is_latest=is_over)

    async def _tell_fork(self, first: Checkpoint, latest_id: str) -> None:
        if latest_id and first.parent_id != latest_id:
            values_by_id = {each.id: each.values for each in await self._history.checkpoints()}
            self._emit([self._decoder.syncs.fork_to(values_by_id.get(first.parent_id), first.time)])

    async def _hear_words(self, frame: Frame) -> None:
        parts = _parts_of(frame) or [{}]
        message = parts[0]
        message_id = string(message.get("id"))
        if message_id not in self._streaming:
            self._streaming.add(message_id)
            await self._read_unless_resting()
        task_id = string(parts[-1].get("langgraph_checkpoint_ns")).rpartition(":")[2]
        is_told = message_id in self._finished or task_id in self._finished
        # A tool's result would end its child, whose last steps may not have been read yet.
        if not is_told and message.get("type") != "tool":
            self._hear(frame)

    async def _read_unless_resting(self) -> None:
        """A long history is slow to read, and must not keep the server busy."""
        clock = asyncio.get_running_loop().time
        began = clock()
        if began >= self._rests_until:
            await self.read()
            self._rests_until = clock() + (clock() - began) * _REST_PER_SECOND_OF_READING

    async def _tell(self, checkpoint: Checkpoint, *, is_latest: bool) -> None:
        seen: Counter[str] = Counter()
        async for packet in self._history.packets(checkpoint, is_latest=is_latest):
            key = f"{packet.event} {as_text(packet.data)}"
            seen[key] += 1
            if seen[key] > self._told[key]:
                self._told[key] += 1
                self._note_finished(mapping(packet.data))
                self._emit(self._decoder.decode(packet))

    def _note_finished(self, state_or_task: JsonObject) -> None:
        whole = mappings(state_or_task.get("messages"))
        if "result" in state_or_task or "error" in state_or_task:
            whole.append(state_or_task)
        self._finished.update(string(each["id"]) for each in whole if each.get("id"))


def _parts_of(frame: Frame) -> list[JsonObject]:
    """A message and its metadata or, in the legacy mode, only messages."""
    try:
        return mappings(parse_json(frame.data))
    except ValueError:
        return []
