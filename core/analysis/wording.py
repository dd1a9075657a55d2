"""Short wordings of the view, shared by the screen and headless output. All are clean."""

from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Call, Entry

_COUNTED = ("running", "queued", "waiting", "complete", "failed", "cancelled", "lost")
_CHARACTERS_PER_TOKEN = 4
_TAIL = 200


def status_words(child: Child) -> str:
    return f"{child.status} ({child.detail})" if child.detail else child.status


def path_of(stream: Stream) -> str:
    if not isinstance(stream, Child):
        return "parent"
    return " › ".join(one_line(node.name) for node in stream.node.path())


def run_status(view: RunView) -> str:
    if view.running:
        return "waiting" if view.pending else "running"
    return {"success": "complete", "interrupted": "paused"}.get(
        view.outcome or "", view.outcome or ""
    )


def counts(view: RunView) -> list[tuple[str, int]]:
    return [(word, n) for word in _COUNTED if (n := view.children.counts[word])]


def call_label(call: Call) -> str:
    args = call.request.args
    if call.children:
        target = ", ".join(child.name + "?" * child.is_guess for child in call.children)
        return one_line(f"{call.request.name} → {target}")
    if len(args) == 1:
        return one_line(f"{call.request.name} {as_text(*args.values())}")
    pairs = " ".join(f"{key}={as_text(value)[:_TAIL]}" for key, value in args.items())
    return one_line(f"{call.request.name} {call.request.malformed or pairs}")


def call_status(call: Call) -> str:
    if call.children:
        return call.children[0].detail or call.children[0].status
    if call.result:
        return "failed" if call.result.failed else "complete"
    if call.waiting and not call.abandoned:
        return "waiting"
    return "lost" if call.abandoned else "running"


def speaking_tail(stream: Stream) -> str | None:
    """The end of the message that it is in the middle of."""
    for entry in reversed(stream.transcript.streaming):
        return one_line((entry.text if entry.text.length else entry.thinking).tail(_TAIL))
    return None


def activity(child: Child) -> str:
    """What a child is doing while it is not speaking, or what it ended with."""
    transcript = child.transcript
    if child.status != "running":
        last = str(transcript.last_reply.text) if transcript.last_reply else ""
        return one_line(child.result or last) or (
            "idle" if child.kind == "retained" else "handed back nothing"
        )
    if child.detail == "waiting":
        return one_line(child.note) or "it has asked a question"
    if transcript.open_calls:
        first, more = next(iter(transcript.open_calls)), len(transcript.open_calls) - 1
        return call_label(first) + (f" and {more} more" if more else "")
    if child.running_children:
        return f"waiting for {one_line(next(iter(child.running_children)).name)}"
    return one_line(child.note) or "working"


def tokens(stream: Stream) -> str:
    """Its own tokens. Servers count at the end of a reply, so one under way is estimated."""
    unsettled = sum(e.text.length + e.thinking.length for e in stream.transcript.streaming)
    known = stream.usage.total_tokens if stream.usage else None
    if unsettled:
        return "~" + compact((known or 0) + -(-unsettled // _CHARACTERS_PER_TOKEN))
    return "" if known is None else compact(known)


def spending(usage: Usage) -> str:
    tokens = f"{compact(usage.total_tokens)} tokens"
    if usage.cost is None:
        return tokens
    return f"{tokens} · {dollars(usage.cost)}"


def dollars(cost: float) -> str:
    return f"${cost:.{2 if cost >= 1 else 4}f}"


def compact(number: int) -> str:
    if number < 1000:
        return str(number)
    scaled, unit = (number / 1000, "k") if number < 999_500 else (number / 1_000_000, "M")
    return f"{scaled:.1f}{unit}" if scaled < 99.95 else f"{scaled:.0f}{unit}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    minutes, rest = divmod(int(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}"
    return f"{minutes}m{rest:02}" if minutes else f"{rest}s"


def whole_text(entry: Entry) -> str:
    """Its source and its calls, as a model gets them. Unlike the rest here, it is not clean."""
    calls = [f"{call.request.name} {as_text(call.request.args)}" for call in entry.calls]
    return "\n".join(filter(None, [str(entry.text), *calls]))
