"""LangGraph's interrupts as questions, and the user's answers as resume values."""

from collections.abc import Iterator

from agent_cockpit.core import events as ev
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.sources.decoding.loose_json import mapping, mappings, string, typed_value

BREAKPOINT = "breakpoint"


def questions(interrupts: Json, origin: ev.Origin) -> Iterator[ev.Asked]:
    for interrupt in mappings(interrupts):
        id = string(interrupt.get("id") or interrupt.get("interrupt_id"))
        yield question(id, interrupt.get("value", interrupt.get("payload")), origin)
    if not interrupts:
        yield ev.Asked(
            **origin,
            question_id=BREAKPOINT,
            question="The graph is paused at a breakpoint. Go on?",
            kind="approval",
            args={},
            form={"shape": BREAKPOINT},
        )


def question(id: str, value: Json, origin: ev.Origin) -> ev.Asked:
    """An approval, if the value has one of the two shapes that LangChain gives those."""
    shape, actions = "decisions", mappings(mapping(value).get("action_requests"))
    if not actions:
        requests = [
            mapping(each.get("action_request")) for each in mappings(value) or [mapping(value)]
        ]
        shape, actions = "inbox", [request for request in requests if request]
    names = [string(action.get("name") or action.get("action")) for action in actions]
    text = f"Run {', '.join(names)}?" if actions else _wording(value)
    form = {"shape": shape if actions else "free", "actions": names, "has_id": bool(id)}
    args = [mapping(action.get("args") or action.get("arguments")) for action in actions]
    return ev.Asked(
        **origin,
        question_id=id or text,
        question=text,
        kind="approval" if actions else "question",
        args=args[0] if len(args) == 1 else dict(zip(_labels(names), args, strict=True)) or None,
        form=form,
    )


def resume_value(asked: ev.Asked, answer: Answer) -> Json:
    form = asked.form or {}
    if form["shape"] == "free":
        return typed_value(answer.text) if answer.approve else False
    if form["shape"] == BREAKPOINT:
        if not answer.approve:
            raise InputError("A breakpoint cannot be denied. Approve it, or send a new message.")
        return None
    names, edits = form["actions"], [answer.args]
    if len(names) > 1:
        edits = [answer.args and answer.args.get(label) for label in _labels(names)]
    if form["shape"] == "decisions":
        return {"decisions": [_decision(answer, *each) for each in zip(names, edits, strict=True)]}
    return [_inbox_reply(answer, *each) for each in zip(names, edits, strict=True)]


def _decision(answer: Answer, name: str, edit: Json) -> Json:
    if not answer.approve:
        return {"type": "reject"} | ({"message": answer.text} if answer.text else {})
    if edit is None:
        return {"type": "approve"}
    return {"type": "edit", "edited_action": {"name": name, "args": edit}}


def _inbox_reply(answer: Answer, name: str, edit: Json) -> Json:
    if not answer.approve:
        return {"type": "response" if answer.text else "ignore", "args": answer.text or None}
    if edit is None:
        return {"type": "accept", "args": None}
    return {"type": "edit", "args": {"action": name, "args": edit}}


def _labels(names: list[str]) -> list[str]:
    return [f"{number}. {name}" for number, name in enumerate(names, 1)]


def _wording(value: Json) -> str:
    """Its question, with nothing else that it holds left out."""
    rest = dict(mapping(value))
    if not isinstance(rest.get("question"), str):
        return as_text(value)
    return f"{rest.pop('question')} {as_text(rest) if rest else ''}".strip()
