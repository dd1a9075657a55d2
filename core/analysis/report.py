"""The view as the JSON report. docs/formats.md describes it."""

from agent_cockpit.core.analysis.findings.review import findings_of
from agent_cockpit.core.analysis.findings.rule import Finding
from agent_cockpit.core.analysis.warnings import warnings_of
from agent_cockpit.core.driver import About
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import usage_as_json
from agent_cockpit.core.view.questions import OpenQuestion
from agent_cockpit.core.view.requests import Request
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Entry

FORMAT = 1


def report(view: RunView, about: About, *, with_requests: bool = True) -> dict[str, Json]:
    """Each request lists its whole history, so only a report without them is linear in size."""
    requests = view.requests.all if with_requests else []
    return {
        "format": FORMAT,
        "source": about.source,
        "thread": about.thread,
        "outcome": view.outcome or "aborted",
        "error": view.error,
        "warnings": warnings_of(view),
        "transcript": _messages(view.parent),
        "state": view.parent.state,
        "usage": usage_as_json(view.usage),
        "run_usage": usage_as_json(view.run_usage),
        "children": [_child(child) for child in view.children.all],
        "pending": [_question(question) for question in view.pending.values()],
        "requests": [_request(request) for request in requests],
        "findings": [_finding(finding) for finding in findings_of(view)],
    }


def _question(question: OpenQuestion) -> Json:
    return {
        "id": question.id,
        "child": _key(question.child),
        "question": question.text,
        "kind": question.kind,
        "args": question.args,
    }


def _request(request: Request) -> Json:
    return {
        "agent": request.call.author,
        "child": _key(request.stream),
        "exact": request.is_exact,
        "saw": request.saw(),
    }


def _finding(finding: Finding) -> Json:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "message": finding.message,
        "evidence": [{"label": each.label, "text": each.text} for each in finding.evidence],
        "fix": finding.fix,
        "agents": list(finding.agents),
        "child": _key(finding.stream),
        "message_id": finding.message_id,
    }


def _child(child: Child) -> Json:
    return {
        "key": child.key,
        "name": child.name,
        "kind": child.kind,
        "branch": [node.name for node in child.node.path()],
        "parent": _key(child.parent),
        "depth": child.depth,
        "worker": child.worker,
        "status": child.status,
        "detail": child.detail,
        "result": child.result if child.status == "complete" else None,
        "error": child.result if child.status == "error" else None,
        "tool_call_id": child.call_id,
        "attribution": _attribution(child),
        "messages": _messages(child),
        "state": child.state,
        "usage": usage_as_json(child.usage),
        "subtree_usage": usage_as_json(child.subtree_usage),
    }


def _attribution(child: Child) -> str | None:
    if not child.call_id:
        return None
    return "guess" if child.is_guess else "exact"


def _key(stream: Stream | None) -> str | None:
    return stream.key if isinstance(stream, Child) else None


def _messages(stream: Stream) -> list[Json]:
    return [_message(entry) for entry in stream.transcript.entries]


def _message(entry: Entry) -> Json:
    requests = [call.request for call in entry.calls]
    return {
        "id": entry.id,
        "role": entry.role,
        "author": entry.author,
        "text": str(entry.text),
        "thinking": str(entry.thinking),
        "tool_calls": [{"id": call.id, "name": call.name, "args": call.args} for call in requests],
        "tool_call_id": entry.tool_call_id,
        "failed": entry.failed,
        "traceback": entry.traceback,
        "partial": entry.phase != "whole",
    }
