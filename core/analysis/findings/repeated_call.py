"""An agent made the same call, and got the same result, three times running."""

from collections import defaultdict
from dataclasses import dataclass

from agent_cockpit.core.analysis.findings.calls import Signature, signature_of, written_out
from agent_cockpit.core.analysis.findings.finding import MOST_NAMED, Evidence, Finding, listed
from agent_cockpit.core.analysis.findings.rule import News, Rule
from agent_cockpit.core.view.streams import Stream
from agent_cockpit.core.view.transcript import Entry

_TIMES = 3


@dataclass(frozen=True, slots=True)
class _Asking:
    """Who asked for which calls, in which run."""

    author: str | None
    opening: int
    calls: tuple[Signature, ...]


@dataclass(slots=True, eq=False)
class _Streak:
    """Messages in a row that made the same calls with the same results, or any one other."""

    asking: _Asking | None
    results: tuple[str, ...]
    entries: list[Entry]


class RepeatedCall(Rule):
    ID = "repeated-call"
    GENERAL_ADVICE = (
        "Have the tool's result say what to do next, such as that asking again will not help. "
        "Lower limits.steps to stop such a loop sooner."
    )

    def prepare(self) -> None:
        self._streaks: defaultdict[Stream, list[_Streak]] = defaultdict(list)

    def read(self, news: News) -> None:
        earliest: dict[Stream, Entry] = {}
        for stream, entry in news.messages:
            if stream not in earliest or entry.number < earliest[stream].number:
                earliest[stream] = entry
        for stream, entry in earliest.items():
            self._read_again(stream, entry)

    def _read_again(self, stream: Stream, start: Entry) -> None:
        streaks = self._streaks[stream]
        while streaks and streaks[-1].entries[-1].number >= start.number:
            streaks[-1].entries.pop()
            if not streaks[-1].entries:
                self.conclude(streaks.pop(), None)
        first_changed = max(0, len(streaks) - 2)  # A streak is also judged by the one after it.
        for entry in self.dialogue.of(stream).starting_at(start):
            self._extend(streaks, entry)
        for index in range(first_changed, len(streaks)):
            following = streaks[index + 1] if index + 1 < len(streaks) else None
            self.conclude(streaks[index], self._judge(stream, streaks[index], following))

    def _extend(self, streaks: list[_Streak], entry: Entry) -> None:
        last = streaks[-1] if streaks else None
        if last and _is_aside(entry, last.entries[-1]):
            return
        asking = self._asking(entry)
        calls = sorted(entry.calls, key=signature_of)
        results = tuple(str(call.result.text) for call in calls if call.result)
        if last and asking and asking == last.asking and results == last.results:
            last.entries.append(entry)
        else:
            streaks.append(_Streak(asking, results, [entry]))

    def _asking(self, entry: Entry) -> _Asking | None:
        if not entry.calls or not self.dialogue.is_live_reply(entry):
            return None
        if any(call.hands_over_to or call.result is None for call in entry.calls):
            return None
        calls = tuple(sorted(signature_of(call) for call in entry.calls))
        return _Asking(entry.author, self.runs.opening(entry.began.number), calls)

    def _judge(self, stream: Stream, streak: _Streak, following: _Streak | None) -> Finding | None:
        if len(streak.entries) < _TIMES or _was_polling(streak, following):
            return None
        first = streak.entries[0]
        agent = self.dialogue.speaker(first)
        tools = list(dict.fromkeys(call.request.name for call in first.calls))
        evidence = []
        for call in first.calls[:MOST_NAMED]:
            evidence.append(Evidence.of("Call", written_out(call.request)))
            if call.result:
                evidence.append(Evidence.of("Result", str(call.result.text)))
        return Finding(
            rule=self.ID,
            agents=(agent,),
            message=(
                f"{agent} called {listed(tools)} {len(streak.entries)} times running with the same "
                "arguments, and got the same result each time."
            ),
            fix=self.fix,
            stream=stream,
            message_id=streak.entries[_TIMES - 1].id,
            at=first.began.number,
            evidence=tuple(evidence),
            cause=(stream, streak.asking),
            explains=tuple(streak.entries[-1].calls),
        )


def _is_aside(entry: Entry, previous: Entry) -> bool:
    """A summary, or a reply that code asked for and kept out of the conversation."""
    if entry.is_summary or entry.role == "system":
        return True
    is_kept_out = previous.is_in_state and not entry.is_in_state
    return is_kept_out and not entry.calls and entry.author != previous.author


def _was_polling(streak: _Streak, following: _Streak | None) -> bool:
    """The same call has at last brought something else, and that was no failure."""
    if following is None or following.asking != streak.asking:
        return False
    return not any(call.result and call.result.failed for call in following.entries[0].calls)
