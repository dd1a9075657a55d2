"""Short wordings of the view, shared by the screen and headless output. All are clean."""

from math import ceil

from agent_cockpit.core.analysis.sent import calls_of
from agent_cockpit.core.formats.json import Json, as_text, parse_json
from agent_cockpit.core.messages import Cutoff, Message, Removal, Usage
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Call, Entry

_COUNTED = ("running", "queued", "waiting", "complete", "failed", "cancelled", "lost")
_OUTCOME_WORDS = {"success": "complete", "interrupted": "paused"}
_CHARACTERS_PER_TOKEN = 4
_TAIL = 200
_LONGEST_JSON = 20_000
"""A longer answer is not parsed, as a card is drawn many times a second."""
REMOVAL_WORDS: dict[Removal, str] = {
    "removed": "removed from the conversation",
    "summarized": "summarized away",
    "rewound": "rewound",
    "dead attempt": "left by a dead attempt",
}
_CUTOFF_WORDS: dict[Cutoff, str] = {
    "limit": "cut off by the token limit",
    "filter": "cut off by a content filter",
}


def status_words(child: Child) -> str:
    if child.detail == "waiting":
        return "waiting"
    return f"{child.status} ({child.detail})" if child.detail else child.status


def path_of(stream: Stream) -> str:
    if not isinstance(stream, Child):
        return "parent"
    return " › ".join(one_line(node.name) for node in stream.node.path())


def run_status(view: RunView) -> str:
    if view.running:
        return "waiting" if view.pending else "running"
    if view.outcome is None:
        return ""
    return _OUTCOME_WORDS.get(view.outcome, view.outcome)


def counts(view: RunView) -> list[tuple[str, int]]:
    """Each exact status that some child has, with how many have it."""
    numbers = view.children.counts
    return [(word, numbers[word]) for word in _COUNTED if numbers[word]]


def call_label(call: Call) -> str:
    request = call.request
    if call.children:
        targets = ", ".join(_name_as_target(child) for child in call.children)
        return one_line(f"{request.name} → {targets}")
    if len(request.args) == 1:
        (only,) = request.args.values()
        return one_line(f"{request.name} {as_text(only)}")
    pairs = " ".join(f"{key}={as_text(value)[:_TAIL]}" for key, value in request.args.items())
    return one_line(f"{request.name} {request.malformed or pairs}")


def _name_as_target(child: Child) -> str:
    return f"{child.name}?" if child.is_guess else child.name


def call_status(call: Call) -> str:
    if call.error is not None:
        return "failed"
    for child in call.children:
        if not child.has_failed_itself:  # Another attempt may have followed one that failed.
            return child.exact_status
    if call.result:
        return "failed" if call.result.failed else "complete"
    if call.children:
        return "failed"
    if call.abandoned:
        return "complete" if call.hands_over_to else "lost"
    return "waiting" if call.waiting or call.is_clients else "running"


def speaker(message: Entry | Message) -> str:
    if isinstance(message, Entry) and message.is_from_user:
        return "You"
    return one_line(message.author or message.role)


def marks(entry: Entry) -> list[str]:
    """What a reader must know before taking this message for a part of the conversation."""
    words = []
    if entry.role == "system":
        words.append("system message")
    if entry.is_summary:
        words.append("summary")
    elif entry.role == "user" and not entry.is_from_user and not _is_brief(entry):
        words.append("in the user's role")
    if entry.cutoff:
        words.append(_CUTOFF_WORDS[entry.cutoff])
    if entry.removed:
        words.append(REMOVAL_WORDS[entry.removed])
    return words


def _is_brief(entry: Entry) -> bool:
    """All that a child is told comes in the user's role, which needs no remark."""
    return bool(entry.cause.branch)


def speaking_tail(stream: Stream) -> str | None:
    """The end of the message that it is in the middle of."""
    if not stream.transcript.streaming:
        return None
    latest = next(reversed(stream.transcript.streaming))
    words = latest.text if latest.text.length else latest.thinking
    return one_line(words.tail(_TAIL))


def activity(child: Child) -> str:
    """What a child is doing while it is not speaking, or what it ended with."""
    if child.status != "running":
        return _ended_with(child)
    if child.detail == "waiting":
        return one_line(child.note) or "it has asked a question"
    open_calls = child.transcript.open_calls
    if open_calls:
        label = call_label(next(iter(open_calls)))
        if len(open_calls) > 1:
            label += f" and {len(open_calls) - 1} more"
        return label
    if child.running_children:
        first = next(iter(child.running_children))
        return f"waiting for {one_line(first.name)}"
    return one_line(child.note) or "working"


def _ended_with(child: Child) -> str:
    text = child.answer
    if not text and child.transcript.last_reply:
        text = str(child.transcript.last_reply.text)
    if_nothing = "idle" if child.kind == "retained" else "handed back nothing"
    return one_line(in_words(text)) or if_nothing


def in_words(answer: str) -> str:
    """An answer that is JSON as its words alone, such as `port: Dover · depth: 5.9`."""
    if len(answer) > _LONGEST_JSON or not answer.lstrip().startswith(("{", "[")):
        return answer
    try:
        value = parse_json(answer)
    except ValueError:
        return answer
    return _words_of(value) or answer


def _words_of(value: Json) -> str:
    if isinstance(value, list):
        return ", ".join(filter(None, map(_words_of, value)))
    if not isinstance(value, dict):
        return "" if value is None else as_text(value)
    filled = {key: words for key, item in value.items() if (words := _words_of(item))}
    if len(filled) == 1 and isinstance(value[next(iter(filled))], str | list | dict):
        return next(iter(filled.values()))
    return " · ".join(f"{key}: {words}" for key, words in filled.items())


def tokens(stream: Stream) -> str:
    """Its own tokens. Servers count at the end of a reply, so one under way is estimated."""
    counted = stream.usage.total_tokens if stream.usage else 0
    characters = 0
    for entry in stream.transcript.streaming:
        characters += entry.text.length + entry.thinking.length
    if characters:
        return "~" + compact(counted + ceil(characters / _CHARACTERS_PER_TOKEN))
    if stream.usage is None:
        return ""
    return "≥" + compact(counted) if stream.usage.uncounted else compact(counted)


def spending(usage: Usage) -> str:
    if usage.if_known() is None:
        return "tokens unknown"
    words = f"{compact(usage.total_tokens)} tokens"
    if usage.uncounted:
        words = f"at least {words}"
    if usage.cost is None:
        return words
    if usage.unpriced:
        return f"{words} · at least {dollars(usage.cost)}"
    return f"{words} · {dollars(usage.cost)}"


def dollars(cost: float) -> str:
    if cost >= 1:
        return f"${cost:.2f}"
    return f"${cost:.4f}"


def compact(number: int) -> str:
    """In at most three digits, such as 999, 1.2k or 340k."""
    if number < 1000:
        return str(number)
    if number < 999_500:
        return _three_digits(number / 1000) + "k"
    return _three_digits(number / 1_000_000) + "M"


def _three_digits(number: float) -> str:
    return f"{number:.1f}" if number < 99.95 else f"{number:.0f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    minutes, rest = divmod(int(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}"
    if minutes:
        return f"{minutes}m{rest:02}"
    return f"{rest}s"


def whole_text(message: Entry | Message) -> str:
    """Its text and its calls, as a model gets them. Unlike the rest here, it is not clean."""
    text = str(message.text)
    lines = [text] if text else []
    for call in calls_of(message):
        lines.append(f"{call.name} {as_text(call.args)}")
    return "\n".join(lines)
