"""Compares Cockpit's report of an app with the app's own log. Nothing here asks Cockpit."""

import itertools
import json
from collections import Counter
from dataclasses import dataclass

from tests.generated.apps.log import Owner, markers
from tests.generated.trials import prompt


@dataclass(frozen=True)
class Disagreement:
    kind: str
    detail: str


@dataclass(frozen=True)
class _Places:
    """How many times a reply is shown in the parent's conversation, and among the children."""

    parent: int
    children: int


_RIGHT_PLACES = {
    Owner.PARENT: [_Places(1, 0)],
    Owner.CHILD: [_Places(0, 1)],
    Owner.SHARED: [_Places(1, 0), _Places(1, 1)],
    Owner.EITHER: [_Places(1, 0), _Places(0, 1), _Places(0, 0)],
    Owner.HIDDEN: [_Places(0, 0), _Places(0, 1)],
}


def disagreements(trial):
    if trial.failure:
        return [Disagreement("run", trial.failure)]
    found = []
    for kind, check in _CHECKS.items():
        found += [Disagreement(kind, detail) for detail in check(trial)]
    return found


def _outcome(trial):
    report = trial.report
    if report["outcome"] != trial.plan.outcome:
        yield f"it is {report['outcome']} ({report['error']}), not {trial.plan.outcome}"
    if bool(report["pending"]) != (trial.plan.outcome == "interrupted"):
        yield f"{len(report['pending'])} questions are pending"
    if trial.plan.outcome == "success":
        some_call_failed = any(call.failed for call in trial.calls)
        for child in report["children"]:
            may_have_failed = child["status"] == "error" and some_call_failed
            if child["status"] != "complete" and not may_have_failed:
                yield f"the child {child['name']} is {child['status']} after a success"


def _replies(trial):
    in_parent = _by_marker(trial.report["transcript"])
    in_children = _by_marker(_childrens_messages(trial.report))
    for call in trial.calls:
        if call.marker is None:
            continue
        parents = in_parent.get(call.marker, [])
        childrens = in_children.get(call.marker, [])
        if call.failed:
            if any(_stands(message) and not message["partial"] for message in parents + childrens):
                yield f"{call.marker} failed, but reads as whole"
            continue
        passed_up = _copies_above(trial.report, call.marker) if call.owner == Owner.SHARED else 0
        places = _Places(len(parents), len(childrens) - passed_up)
        is_removed = call.marker in trial.removed
        if places not in _right_places(trial, call):
            yield f"{call.marker} belongs to the {call.owner}, but has {places}"
        for message in parents + childrens:
            if message["text"] != call.text or message["partial"]:
                yield f"{call.marker} is partial, or reads {message['text']!r}"
        if call.owner != Owner.EITHER and any(_stands(each) == is_removed for each in parents):
            yield f"{call.marker} is {'not ' if is_removed else 'wrongly '}marked as removed"


def _right_places(trial, call):
    right = list(_RIGHT_PLACES[call.owner])
    if call.marker in trial.removed:
        right.append(_Places(0, 0))
    # A subgraph writes its messages to the parent only when it finishes.
    holders = _holders(trial.report, call.marker)
    is_unfinished = any(child["status"] != "complete" for child in holders)
    if call.owner == Owner.SHARED and trial.plan.outcome != "success" and is_unfinished:
        right.append(_Places(0, 1))
    return right


def _holders(report, marker):
    return [child for child in report["children"] if marker in _by_marker(child["messages"])]


def _copies_above(report, marker):
    """How many children hold the reply because a subgraph of theirs wrote it to their messages."""
    holders = _holders(report, marker)
    owners = {child["parent"] for child in holders}
    return sum(child["key"] in owners for child in holders)


def _tool_calls(trial):
    """Each call that a model made is shown once. A shared message is in two places."""
    shown = Counter()
    for message in {each["id"]: each for each in _all_messages(trial.report)}.values():
        shown.update(_call_text(call) for call in message["tool_calls"])
    made = Counter()
    for call in trial.calls:
        if call.owner != Owner.HIDDEN:
            made.update(map(_call_text, call.tool_calls))
    for text, count in made.items():
        if shown[text] > count or (shown[text] < count and not trial.removed):
            yield f"{text} was called {count} times, and is shown {shown[text]} times"


def _call_text(call):
    return f"{call['name']} {json.dumps(call['args'], sort_keys=True)}"


def _children(trial):
    """A child is not named for the agent that called it, and its result is its answer."""
    said = {call.marker: call for call in trial.calls if call.marker and not call.failed}
    parents = {call.speaker for call in trial.calls if call.owner != Owner.CHILD}
    for child in trial.report["children"]:
        own = [said[marker] for marker in _by_marker(child["messages"]) if marker in said]
        if not own:
            continue
        last = own[-1]
        if last.owner == Owner.CHILD and child["name"] in parents:
            yield f"the child that said {last.marker} is named {child['name']}"
        has_answer = child["status"] == "complete" and not last.tool_calls
        if has_answer and last.marker not in markers(child["result"] or ""):
            yield f"the result of {child['name']} is {child['result']!r}, not {last.marker}"


def _order(trial):
    said = [call.marker for call in trial.calls if call.marker and not call.failed]
    shown = [marker for marker in _by_marker(trial.report["transcript"]) if marker in said]
    if shown != sorted(shown, key=said.index):
        yield f"the conversation runs {shown}"


def _prompts(trial):
    """The user's messages are all there, and nothing else is put down to the user."""
    transcript = trial.report["transcript"]
    users = [each for each in transcript if each["role"] == "user" and _stands(each)]
    shown = [each["text"] for each in users if each["author"] in (None, "user")]
    sent = [prompt(turn) for turn in range(1, trial.plan.turns + 1)]
    standing = [text for text in sent if markers(text)[0] not in trial.removed]
    if shown != standing:
        yield f"the user said {standing}, not {shown}"


def _requests(trial):
    """Each exact request is one that a model got, and each that a model got is there."""
    texts = {}
    for message in _all_messages(trial.report):
        arguments = [call["args"] for call in message["tool_calls"]]
        texts[message["id"]] = f"{message['text']} {json.dumps(arguments)}"
    unmatched = list(trial.calls)
    inexact = 0
    for request in trial.report["requests"]:
        if not request["exact"]:
            inexact += 1
            continue
        given_whole = {message["id"] for message in request["messages"]}
        sent = [texts.get(id, "") for id in request["saw"] if id not in given_whole]
        sent += [request["instruction"] or "", _unescaped(request["messages"])]
        saw = set(markers("\n".join(sent)))
        equal = [call for call in unmatched if set(call.saw) == saw]
        if not equal:
            yield f"no model got the request of {request['agent']}: {sorted(saw)}"
            continue
        call = min(equal, key=lambda call: len(list(_request_details(request, call))))
        unmatched.remove(call)
        yield from _request_details(request, call)
    missing = [call for call in unmatched if call.owner != Owner.HIDDEN and not call.failed]
    if len(missing) > inexact:
        yield f"{len(missing) - inexact} are missing, such as {missing[0].saw}"


def _request_details(request, call):
    """LangGraph does not send a request's tools, so the report may leave them unknown."""
    if request["tools"] is not None and sorted(request["tools"]) != call.tools:
        yield f"{call.speaker} had the tools {call.tools}, not {request['tools']}"
    if call.model != _model_name(request["model"]):
        yield f"{call.speaker} asked {call.model}, not {request['model']}"
    if not call.failed and not _is_usage_of(request["usage"], [call]):
        yield f"a request of {call.speaker} has the usage {request['usage']}"


def _usage(trial):
    usage = trial.report["usage"]
    if not _is_usage_of(usage, trial.calls):
        yield f"it is {usage}, and the models counted {_tokens(trial.calls)}"
    if usage and usage["complete"]:
        for row in trial.report["usage_by_model"]:
            calls = [call for call in trial.calls if call.model == _model_name(row["model"])]
            if row["model"] and not _is_usage_of(row["usage"], calls):
                yield f"that of {row['model']} is {row['usage']}, not {_tokens(calls)}"


def _model_name(reported):
    """The name without the provider, which the bundled core puts before it."""
    return (reported or "").rpartition(":")[2]


def _tokens(calls):
    return {
        "input_tokens": sum(call.input_tokens for call in calls),
        "output_tokens": sum(call.output_tokens for call in calls),
    }


def _is_usage_of(usage, calls):
    """Usage may be unknown or too low, if it says so."""
    if usage is None:
        return True
    if usage["complete"]:
        return all(usage[key] == count for key, count in _tokens(calls).items())
    return all(usage[key] <= count for key, count in _tokens(calls).items())


def _visits(trial):
    """Of the nodes and agents that log their visits, the finished ones are there, in order."""
    names = {visit.name for visit in trial.visits}
    reported = [visit for visit in trial.report["visits"] if visit["name"] in names]
    finished = [visit for visit in reported if visit["status"] == "complete"]
    shown = _in_settled_order(trial, [_described(each["name"], each["wrote"]) for each in finished])
    made = [_described(visit.name, visit.wrote) for visit in trial.visits if not visit.failed]
    logged = _in_settled_order(trial, made)
    if shown != logged:
        extra = list(Counter(shown) - Counter(logged))
        lacking = list(Counter(logged) - Counter(shown))
        yield f"they lack {lacking} and add {extra}" if extra or lacking else f"they run {shown}"


def _blame(trial):
    """The error that ended the run is on the visit that raised it."""
    if trial.plan.outcome != "error" or not trial.visits or not trial.visits[-1].failed:
        return
    name = trial.visits[-1].name
    blamed = {visit["name"] for visit in trial.report["visits"] if visit["error"]}
    is_shown = any(visit["name"] == name for visit in trial.report["visits"])
    # `adk api_server` sends nothing that names an agent which fails before its first word.
    may_be_unknown = trial.source == "adk-api" and not is_shown and not blamed
    if name not in blamed and not may_be_unknown:
        yield f"the error of {name} is put down to {sorted(blamed)}"


def _described(name, wrote):
    return " ".join([name, *sorted(wrote)])


def _in_settled_order(trial, visits):
    """The same visits, with those that ran at once sorted."""
    settled = []
    groups = itertools.groupby(visits, lambda visit: visit.split()[0] in trial.plan.concurrent)
    for is_concurrent, group in groups:
        settled += sorted(group) if is_concurrent else group
    return settled


def _by_marker(messages):
    """The replies among these messages, under each marker that they hold."""
    replies = {}
    for message in messages:
        if message["role"] == "assistant":
            for marker in markers(message["text"]):
                replies.setdefault(marker, []).append(message)
    return replies


def _childrens_messages(report):
    return [message for child in report["children"] for message in child["messages"]]


def _all_messages(report):
    return report["transcript"] + _childrens_messages(report)


def _stands(message):
    return not message["removed"]


def _unescaped(value):
    return json.dumps(value, ensure_ascii=False).replace("\\n", " ")


_CHECKS = {
    "outcome": _outcome,
    "replies": _replies,
    "tool calls": _tool_calls,
    "children": _children,
    "order": _order,
    "prompts": _prompts,
    "requests": _requests,
    "usage": _usage,
    "visits": _visits,
    "blame": _blame,
}
