"""LangGraph's interrupts as questions, and the user's answers as resume values.

A question's `form` says how to answer it. Its `shape` is one of the two below, or an approval's.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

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
from agent_cockpit.core.sources.langgraph.approvals import (
    PER_CALL,
    GatedCall,
    gated_calls,
    reply_to,
    resume_with,
)
from agent_cockpit.core.sources.live.answers import AnsweredQuestion
from agent_cockpit.core.sources.live.batches import BatchPlace, check_labels, place_of, server_id
from agent_cockpit.core.text.secrets import without_secrets

BREAKPOINT = "breakpoint"
"""The graph stopped before or after a node. This is also the id of that question."""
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
        yield from questions_of(id, value, origin, interrupt.get("response_schema"))


def questions_of(
    id: str, value: Json, origin: ev.Origin, response_schema: Json = None
) -> list[ev.Asked]:
    """One approval for each call that the interrupt asks about, or else one question."""
    calls = gated_calls(value, response_schema)
    if not calls:
        return [_free_question(id, value, origin)]
    # Ids are stored and shown as they are, so one that is made of text may hold no key.
    shown_id = id or without_secrets(f"Run {', '.join(call.name for call in calls)}?")
    approvals = []
    for number, call in enumerate(calls, 1):
        question_id = shown_id
        form: JsonObject = {"shape": call.shape, "actions": [call.name], "has_id": bool(id)}
        if len(calls) > 1:
            place = BatchPlace(shown_id, number, call.name)
            question_id = place.question_id
            form |= place.as_form()
        approval = ev.Asked(
            **origin,
            question_id=question_id,
            question=f"Run {call.name}?",
            kind="approval",
            args=call.args,
            call_id=call.call_id,
            form=form,
            description=call.description,
            decisions=call.allowed,
        )
        approvals.append(approval)
    return approvals


def _free_question(id: str, value: Json, origin: ev.Origin) -> ev.Asked:
    text = _wording(value)
    form = {"shape": _FREE, "actions": [], "has_id": bool(id)}
    return ev.Asked(
        **origin, question_id=id or without_secrets(text), question=text, kind="question", form=form
    )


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
    values = resume_values(answers)
    if all(nested(given.asked.form, "has_id") for given in answers):
        return values
    return next(iter(values.values()))


def resume_values(answers: Sequence[AnsweredQuestion]) -> JsonObject:
    """By the id of each interrupt. Raises InputError for an answer that it does not allow."""
    by_interrupt: dict[str, list[AnsweredQuestion]] = {}
    for given in sorted(answers, key=_number_in_batch):
        by_interrupt.setdefault(server_id(given.asked), []).append(given)
    return {id: _resume_value(of_one) for id, of_one in by_interrupt.items()}


def _number_in_batch(given: AnsweredQuestion) -> int:
    place = place_of(given.asked)
    return place.number if place else 0


def _resume_value(answers: list[AnsweredQuestion]) -> Json:
    """For one interrupt."""
    shape = nested(answers[0].asked.form, "shape")
    answer = answers[0].answer
    if shape == _FREE:
        return typed_value(answer.text) if answer.approve else False
    if shape == BREAKPOINT:
        if not answer.approve:
            raise InputError("A breakpoint cannot be denied. Approve it, or send a new message.")
        return None
    if written_out := _written_out(shape, answer):
        return written_out
    replies = []
    for given in answers:
        replies += _replies(given.asked, given.answer)
    return resume_with(shape, replies)


def _written_out(shape: str, answer: Answer) -> JsonObject | None:
    """The user may answer with the whole resume value, as the middleware documents it."""
    value = mapping(typed_value(answer.text))
    key = "type" if shape == PER_CALL else "decisions"
    return value if answer.approve and key in value else None


def _replies(asked: ev.Asked, answer: Answer) -> list[JsonObject]:
    shape = nested(asked.form, "shape")
    names = nested(asked.form, "actions")
    args = asked.args or {}
    if len(names) == 1:
        return [reply_to(GatedCall(shape, names[0], args, allowed=asked.decisions), answer)]
    # An older journal has one question for a whole batch, with each call's arguments by label.
    places = [BatchPlace(asked.question_id, number, name) for number, name in enumerate(names, 1)]
    edits = answer.args or {}
    check_labels(edits, [place.label for place in places])
    replies = []
    for place in places:
        call = GatedCall(shape, place.name, mapping(args.get(place.label)))
        replies.append(reply_to(call, replace(answer, args=edits.get(place.label))))
    return replies
