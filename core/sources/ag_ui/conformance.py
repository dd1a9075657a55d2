"""Checks each event's fields, and that runs, sub-agents and spans open and close in order.

Messages, calls and steps are checked where they are followed.
"""

import re

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.ag_ui import schema
from agent_cockpit.core.sources.ag_ui.shapes import Check
from agent_cockpit.core.sources.ag_ui.violations import Violations
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, string

_VERSION = re.compile(r"(\d{1,9})\.(\d{1,9})")


class Conformance:
    """This follows a stream as the protocol orders it, and warns of each departure."""

    def __init__(self, violations: Violations) -> None:
        self.active_subagents: dict[str, None] = {}
        """By tag."""
        self._violations = violations
        self._ended_subagents: set[str] = set()
        self._open_spans: dict[str, None] = {}
        self._last_boundary = ""
        """The type of the latest event that began or ended a run."""
        self._run_id: Json = None
        self._has_version = False

    def begin_stream(self) -> None:
        self._last_boundary = ""

    def checked(self, kind: str, event: JsonObject) -> JsonObject:
        """The event without what the protocol does not describe."""
        if kind == "RUN_STARTED":
            self._has_version = event.get("protocolVersion") is not None
        # Servers from before there were versions write null for what they leave out.
        check = Check(allows_null=not self._has_version)
        known: JsonObject = check.known_part(event, schema.EVENTS[kind])
        for fault in check.malformed:
            self._violations.broke(f"in {kind}, {fault}")
        for path in check.unknown:
            self._violations.warn(
                f"AG-UI {schema.VERSION} does not describe {path} in {kind}, so it was left out."
            )
        self._follow(kind, known)
        return known

    def _follow(self, kind: str, event: JsonObject) -> None:
        if kind == "RUN_STARTED":
            self._run_started(event)
        elif kind == "RUN_ERROR":
            if self._last_boundary == kind:
                self._violations.broke("RUN_ERROR comes twice for one run")
            self._last_boundary = kind
        elif self._last_boundary != "RUN_STARTED":
            where = f"after {self._last_boundary}" if self._last_boundary else "before RUN_STARTED"
            self._violations.broke(f"{kind} comes {where}")
            self._begin_run(event.get("runId"))
        if kind == "RUN_FINISHED":
            self._run_finished(event)
        elif kind == "SUBAGENT_STARTED":
            self._subagent_started(event)
        elif kind in ("SUBAGENT_FINISHED", "SUBAGENT_ERROR"):
            self._subagent_ended(kind, string(event.get("subagentRunId")))
        elif kind in ("REASONING_START", "REASONING_END"):
            self._span(kind, string(event.get("messageId")))

    def _begin_run(self, id: Json) -> None:
        self._last_boundary = "RUN_STARTED"
        self._run_id = id
        self.active_subagents.clear()
        self._ended_subagents.clear()
        self._open_spans.clear()

    def _run_started(self, event: JsonObject) -> None:
        if self._last_boundary == "RUN_STARTED":
            self._violations.broke("RUN_STARTED comes while a run is still going")
        self._begin_run(event.get("runId"))
        declared = string(event.get("protocolVersion"))
        if declared and not _is_known_version(declared):
            self._violations.warn(
                f"The server speaks AG-UI {declared!r}, and Cockpit speaks {schema.VERSION}. "
                "What is new in that version is left out."
            )

    def _run_finished(self, event: JsonObject) -> None:
        self._last_boundary = "RUN_FINISHED"
        if self._run_id and event.get("runId", self._run_id) != self._run_id:
            self._violations.broke("RUN_FINISHED has another runId than RUN_STARTED")
        for tag in self.active_subagents:
            self._violations.broke(f"the run finishes before the sub-agent {tag!r} does")
        for id in self._open_spans:
            self._violations.broke(f"the run finishes before the reasoning {id!r} does")

    def _subagent_started(self, event: JsonObject) -> None:
        tag = string(event.get("subagentRunId"))
        parent = string(event.get("parentSubagentRunId"))
        if self._was_started(tag):
            self._violations.broke(f"the sub-agent {tag!r} starts twice in one run")
        if parent and not self._was_started(parent):
            self._violations.broke(f"the parent {parent!r} of a sub-agent has not started")
        self.active_subagents[tag] = None

    def _was_started(self, tag: str) -> bool:
        return tag in self.active_subagents or tag in self._ended_subagents

    def _subagent_ended(self, kind: str, tag: str) -> None:
        if tag not in self.active_subagents:
            self._violations.broke(f"{kind} names the sub-agent {tag!r}, which is not running")
        self.active_subagents.pop(tag, None)
        self._ended_subagents.add(tag)

    def _span(self, kind: str, id: str) -> None:
        is_open = id in self._open_spans
        if kind == "REASONING_START":
            self._open_spans[id] = None
            if is_open:
                self._violations.broke(f"{kind} names {id!r}, which is open already")
        elif is_open:
            del self._open_spans[id]
        else:
            self._violations.broke(f"{kind} names {id!r}, which is not open")


def _is_known_version(declared: str) -> bool:
    return _VERSION.fullmatch(declared) is not None and _numbers(declared) <= _numbers(
        schema.VERSION
    )


def _numbers(version: str) -> list[int]:
    return [int(number) for number in version.split(".")]
