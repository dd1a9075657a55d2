"""The view as the JSON report. docs/formats.md describes it."""

from agent_cockpit.core.analysis.findings.finding import Finding
from agent_cockpit.core.analysis.findings.review import Review
from agent_cockpit.core.analysis.output import output_of
from agent_cockpit.core.analysis.sent import Got, Said, calls_of
from agent_cockpit.core.analysis.warnings import warnings_of
from agent_cockpit.core.analysis.wording import call_status
from agent_cockpit.core.driver import About
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Handback, Message, ToolCall, Usage, usage_as_json
from agent_cockpit.core.view.facts import Artifact
from agent_cockpit.core.view.fork import ForkFacts
from agent_cockpit.core.view.questions import OpenQuestion
from agent_cockpit.core.view.requests import Request
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Stream, Visit
from agent_cockpit.core.view.transcript import Call, Entry

FORMAT = 1


def report(
    view: RunView, about: About, *, with_requests: bool = True, review: Review | None = None
) -> dict[str, Json]:
    """Each request lists its whole history, so only a report without them is linear in size.

    Whoever reports on one view again and again keeps its `review`, so the rules read only the news.
    """
    review = review or Review(view)
    return {
        "format": FORMAT,
        "source": about.source,
        "thread": about.thread,
        "outcome": view.outcome or "aborted",
        "error": view.error,
        "output": output_of(view),
        "warnings": warnings_of(view),
        "transcript": _messages(view.parent),
        "state": view.parent.state,
        "state_writers": _state_writers(view.parent),
        "artifacts": [_artifact(artifact) for artifact in view.artifacts],
        "usage": usage_as_json(view.usage),
        "run_usage": usage_as_json(view.run_usage),
        "usage_by_agent": _usage_table("agent", view.spending.by_agent()),
        "usage_by_model": _usage_table("model", view.spending.by_model()),
        "visits": [_visit(visit) for visit in view.visits.all],
        "children": [_child(child) for child in view.children.all],
        "pending": [_question(question) for question in view.pending.values()],
        "requests": _requests(view) if with_requests else [],
        "findings": [finding_as_json(finding) for finding in review.findings()],
        "fork": _fork(view.fork),
    }


def _fork(fork: ForkFacts) -> Json:
    if fork.origin is None:
        return None
    return {
        "origin": fork.origin,
        "reused_calls": fork.reused_calls,
        "reused_tokens": fork.reused_usage.total_tokens,
        "reused_cost": fork.reused_usage.cost,
        "reused": fork.ids_of("reused"),
        "edited": fork.ids_of("edited"),
    }


def _question(question: OpenQuestion) -> Json:
    return {
        "id": question.id,
        "child": _key(question.child),
        "question": question.text,
        "kind": question.kind,
        "args": question.args,
        "tool_call_id": question.call.request.id if question.call else None,
        "description": question.description or None,
        "allowed_decisions": None if question.decisions is None else list(question.decisions),
    }


def _requests(view: RunView) -> list[Json]:
    if not view.requests.all:
        return []
    said = Said(view)
    return [_request(request, said) for request in view.requests.all]


def _request(request: Request, said: Said) -> Json:
    saw = []
    messages = []
    for sent in request.sent():
        got = said.find(sent, request)
        saw.append(sent if isinstance(sent, str) else (got or sent).id)
        if got and not _is_in_report(got):
            messages.append(_sent_message(got))
    return {
        "agent": request.call.author,
        "child": _key(request.stream),
        "exact": request.is_exact,
        "model": request.model,
        "instruction": request.instruction,
        "tools": list(request.tools) if request.knows_tools else None,
        "saw": saw,
        "messages": messages,
        "reply": request.reply_id or None,
        "error": request.error,
        "usage": usage_as_json(request.usage),
    }


def _is_in_report(got: Got) -> bool:
    return isinstance(got, Entry) and not got.hidden


def _sent_message(got: Got) -> Json:
    if isinstance(got, Handback):
        got = Message(got.id, "user", got.author, got.attributed())
    return {
        "id": got.id,
        "role": got.role,
        "author": got.author,
        "text": str(got.text),
        "tool_calls": [_call(call) for call in calls_of(got)],
        "tool_call_id": got.tool_call_id,
    }


def _visit(visit: Visit) -> Json:
    return {
        "name": visit.name,
        "child": _key(visit.stream),
        "status": visit.status,
        "input": visit.input,
        "wrote": list(visit.wrote),
        "error": visit.error,
        "seconds": visit.elapsed(now=None),
        "usage": usage_as_json(visit.usage),
    }


def _state_writers(stream: Stream) -> dict[str, Json]:
    writes = stream.last_writes
    return {key: writes[key].writer for key in stream.state if key in writes}


def _artifact(artifact: Artifact) -> Json:
    return {
        "name": artifact.name,
        "version": artifact.version,
        "agent": artifact.author,
        "child": _key(artifact.stream),
    }


def _usage_table(column: str, totals: dict[str | None, Usage]) -> list[Json]:
    return [
        {column: name, "calls": total.calls or None, "usage": usage_as_json(total.if_known())}
        for name, total in totals.items()
    ]


def finding_as_json(finding: Finding) -> Json:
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
        "result": child.answer if child.status == "complete" else None,
        "error": child.result if child.status == "error" else None,
        "tool_call_id": child.call_id,
        "attribution": _attribution(child),
        "messages": _messages(child),
        "state": child.state,
        "state_writers": _state_writers(child),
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
    return {
        "id": entry.id,
        "role": entry.role,
        "author": entry.author,
        "text": str(entry.text),
        "thinking": str(entry.thinking),
        "tool_calls": [_call(call.request) for call in entry.calls],
        "call_outcomes": [_call_outcome(call) for call in entry.calls],
        "tool_call_id": entry.tool_call_id,
        "failed": entry.failed,
        "traceback": entry.traceback,
        "partial": entry.phase != "whole",
        "cutoff": entry.cutoff,
        "removed": entry.removed,
        "attachments": _attachments(entry),
    }


def _attachments(entry: Entry) -> list[Json]:
    files = entry.filled_from.attachments if entry.filled_from else ()
    return [{"name": file.name, "media_type": file.media_type, "size": file.size} for file in files]


def _call(call: ToolCall) -> Json:
    return {"id": call.id, "name": call.name, "args": call.args}


def _call_outcome(call: Call) -> Json:
    return {"status": call_status(call), "error": call.error}
