"""LangGraph's interrupts as questions, and the user's answers as resume values.

A question's `form` says how to answer it. Its `shape` is one of the four below.
"""

from collections.abc import Iterator, Sequence

from agent_cockpit.core import events as ev
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    mappings,
    nested,
    string,
    typed_value,
)
from agent_cockpit.core.sources.live.answers import AnsweredQuestion
from agent_cockpit.core.text.secrets import without_secrets

BREAKPOINT = "breakpoint"
"""The graph stopped before or after a node. This is also the id of that question."""
_DECISIONS = "decisions"
"""LangChain's human-in-the-loop middleware wants a decision for each call."""
_INBOX = "inbox"
"""The older Agent Inbox wants a reply for each request."""
_FREE = "free"
"""The graph's own code asks, and takes any value."""


def questions(interrupts: Json, origin: ev.Origin) -> Iterator[ev.Asked]:
    if not interrupts:
        yield ev.Asked(
            **origin,
            question_id=BREAKPOINT,
            question="The graph is paused at a breakpoint. Go on?",
            kind="approval",
            args={},
            form={"shape": BREAKPOINT},
        )
    for interrupt in mappings(interrupts):
        id = string(interrupt.get("id") or interrupt.get("interrupt_id"))
        value = interrupt.get("value", interrupt.get("payload"))
        yield question(id, value, origin)


def question(id: str, value: Json, origin: ev.Origin) -> ev.Asked:
    """An approval, if the value has one of the two shapes that LangChain gives those."""
    if actions := mappings(nested(value, "action_requests")):
        return _approval(id, _DECISIONS, actions, origin)
    if actions := _inbox_actions(value):
        return _approval(id, _INBOX, actions, origin)
    text = _wording(value)
    form = {"shape": _FREE, "actions": [], "has_id": bool(id)}
    return ev.Asked(
        **origin, question_id=id or _id_from(text), question=text, kind="question", form=form
    )


def _id_from(text: str) -> str:
    """For an interrupt that has no id. Ids are stored and shown as they are."""
    return without_secrets(text)


def _inbox_actions(value: Json) -> list[JsonObject]:
    requests = mappings(value) or [mapping(value)]
    actions = [mapping(request.get("action_request")) for request in requests]
    return [action for action in actions if action]


def _approval(id: str, shape: str, actions: list[JsonObject], origin: ev.Origin) -> ev.Asked:
    names = [string(action.get("name") or action.get("action")) for action in actions]
    arguments = [mapping(action.get("args") or action.get("arguments")) for action in actions]
    args = arguments[0]
    if len(actions) > 1:
        args = dict(zip(_labels(names), arguments, strict=True))
    text = f"Run {', '.join(names)}?"
    return ev.Asked(
        **origin,
        question_id=id or _id_from(text),
        question=text,
        kind="approval",
        args=args,
        form={"shape": shape, "actions": names, "has_id": bool(id)},
    )


def _labels(names: list[str]) -> list[str]:
    """The keys under which the arguments of several calls are shown and edited."""
    return [f"{number}. {name}" for number, name in enumerate(names, 1)]


def _wording(value: Json) -> str:
    """Its question, with nothing else that it holds left out."""
    rest = dict(mapping(value))
    text = rest.pop("question", None)
    if not isinstance(text, str):
        return as_text(value)
    if rest:
        text = f"{text} {as_text(rest)}"
    return text.strip()


def resume_argument(answers: Sequence[AnsweredQuestion]) -> Json:
    """The `resume` of a command: values by interrupt id or, where there are no ids, just one."""
    values = {given.asked.question_id: resume_value(given.asked, given.answer) for given in answers}
    if all(nested(given.asked.form, "has_id") for given in answers):
        return values
    return next(iter(values.values()))


def resume_value(asked: ev.Asked, answer: Answer) -> Json:
    form = asked.form or {}
    if form["shape"] == _FREE:
        return typed_value(answer.text) if answer.approve else False
    if form["shape"] == BREAKPOINT:
        if not answer.approve:
            raise InputError("A breakpoint cannot be denied. Approve it, or send a new message.")
        return None
    names = form["actions"]
    calls = zip(names, _edits(names, answer), strict=True)
    if form["shape"] == _DECISIONS:
        return {"decisions": [_decision(answer, name, edit) for name, edit in calls]}
    return [_inbox_reply(answer, name, edit) for name, edit in calls]


def _edits(names: list[str], answer: Answer) -> list[Json]:
    """For each call, the arguments that the user gave in place of the model's, or None."""
    if len(names) == 1 or not answer.args:
        return [answer.args for _ in names]
    return [answer.args.get(label) for label in _labels(names)]


def _decision(answer: Answer, name: str, edit: Json) -> Json:
    if not answer.approve:
        if answer.text:
            return {"type": "reject", "message": answer.text}
        return {"type": "reject"}
    if edit is None:
        return {"type": "approve"}
    return {"type": "edit", "edited_action": {"name": name, "args": edit}}


def _inbox_reply(answer: Answer, name: str, edit: Json) -> Json:
    if not answer.approve:
        if answer.text:
            return {"type": "response", "args": answer.text}
        return {"type": "ignore", "args": None}
    if edit is None:
        return {"type": "accept", "args": None}
    return {"type": "edit", "args": {"action": name, "args": edit}}
