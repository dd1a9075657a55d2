"""The tool calls that replace a file, told by the tool's name and arguments."""

import posixpath
import re
from bisect import bisect_left, insort
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from agent_cockpit.core.analysis.findings.dialogue import Dialogue
from agent_cockpit.core.analysis.findings.overlap import ran_together
from agent_cockpit.core.analysis.findings.runs import Runs
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.view.facts import Artifact, OwnedMessage
from agent_cockpit.core.view.streams import Stream
from agent_cockpit.core.view.transcript import Call

_WRITES_A_FILE = re.compile(r"(write|save|create)(_?to)?(_?text)?_?file|file_?write|write", re.I)
_PATH_ARGUMENTS = ("path", "file_path", "filepath", "filename", "file_name", "file")
_CONTENT_ARGUMENTS = ("content", "contents", "text", "file_text", "data")
_REFUSAL = re.compile(r"\W*(error|cannot|could not|failed|denied)\b", re.I)


@dataclass(frozen=True, slots=True)
class FileWrite:
    path: str
    content: str
    agent: str
    stream: Stream
    at: int
    message_id: str | None = None

    @classmethod
    def of(cls, saved: Artifact) -> "FileWrite":
        version = "a version" if saved.version is None else f"version {saved.version}"
        return cls(saved.name, version, saved.author or "an agent", saved.stream, saved.at)


class Clash(NamedTuple):
    lost: FileWrite
    kept: FileWrite


class FileWrites:
    """FileWrites keeps the finished writes of each file in order."""

    def __init__(self, dialogue: Dialogue, runs: Runs) -> None:
        self._dialogue = dialogue
        self._runs = runs
        self._writes: dict[Call, FileWrite] = {}
        self._places: dict[Call, int] = {}
        """The number of each one's result."""
        self._by_path: defaultdict[str, list[Call]] = defaultdict(list)

    def take_in(self, messages: list[OwnedMessage]) -> set[Call]:
        """Returns the calls that may now follow another write than they did."""
        concerned: set[Call] = set()
        for _, entry in messages:
            for call in entry.calls:
                if call in self._writes:
                    concerned.update(self._with_next(call))
                    self._by_path[self._writes.pop(call).path].remove(call)
                write = self._write_by(call)
                if write and call.result:
                    self._writes[call] = write
                    self._places[call] = call.result.number
                    insort(self._by_path[write.path], call, key=self._places.__getitem__)
                    concerned.update(self._with_next(call))
        return concerned

    def clash_of(self, call: Call) -> Clash | None:
        """With the write before it, if that was made at the same time and is now gone."""
        kept = self._writes.get(call)
        if kept is None or self._index(call) == 0:
            return None
        lost = self._writes[self._by_path[kept.path][self._index(call) - 1]]
        if lost.content in kept.content:
            return None
        if self._runs.opening(lost.at) != self._runs.opening(kept.at):
            return None
        if not ran_together(lost.stream, lost.at, kept.stream, kept.at):
            return None
        return Clash(lost, kept)

    def _index(self, call: Call) -> int:
        calls = self._by_path[self._writes[call].path]
        return bisect_left(calls, self._places[call], key=self._places.__getitem__)

    def _with_next(self, call: Call) -> list[Call]:
        index = self._index(call)
        return self._by_path[self._writes[call].path][index : index + 2]

    def _write_by(self, call: Call) -> FileWrite | None:
        result = call.result
        if result is None or not _WRITES_A_FILE.fullmatch(call.request.name):
            return None
        stream = self._dialogue.stream_of(call.entry)
        if stream is None or not self._dialogue.is_live_reply(call.entry):
            return None
        if result.failed or _REFUSAL.match(str(result.text)):
            return None
        args = call.request.args
        paths = [as_text(args[name]) for name in _PATH_ARGUMENTS if name in args]
        contents = [as_text(args[name]) for name in _CONTENT_ARGUMENTS if name in args]
        # Any further argument may name a folder or a repository, or ask to append.
        if len(args) != 2 or not paths or not contents:
            return None
        return FileWrite(
            path=posixpath.normpath(paths[0]),
            content=contents[0],
            agent=self._dialogue.speaker(call.entry),
            stream=stream,
            at=result.began.number,
            message_id=call.entry.id,
        )
