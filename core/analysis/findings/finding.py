"""What a rule raises."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.streams import Stream
from agent_cockpit.core.view.transcript import Entry

Severity = Literal["error", "warning"]
MOST_NAMED = 5
"""A finding names, and quotes, no more agents than this."""
_LONGEST_EVIDENCE = 200


@dataclass(frozen=True, slots=True)
class Evidence:
    """One thing that the record shows, such as a value that was lost, on one short line."""

    label: str
    text: str

    @classmethod
    def of(cls, label: str, value: Json) -> "Evidence":
        text = one_line(as_text(value), _LONGEST_EVIDENCE)
        return cls(one_line(label, _LONGEST_EVIDENCE), text or "(nothing)")


@dataclass(frozen=True, slots=True)
class Finding:
    """A Finding is one sign of a bug: who and what it concerns, where it is, and how to mend it."""

    rule: str
    agents: tuple[str, ...]
    message: str
    """What happened, and the harm."""
    fix: str
    stream: Stream
    message_id: str | None = None
    at: int | None = None
    """The view's count of events when it happened. None if it is about how a stream stands."""
    severity: Severity = "error"
    evidence: tuple[Evidence, ...] = ()
    state_key: str | None = None
    """The key of its stream's state that it is about."""
    cause: Hashable = None
    """Of one rule's findings with the same cause, only the first is listed."""
    explains: tuple[Hashable, ...] = ()
    """What it accounts for, such as a message or a child."""
    follows_from: tuple[Hashable, ...] = ()
    """It is not listed while another finding explains one of these."""

    @property
    def heading(self) -> str:
        return self.rule if self.severity == "error" else f"{self.rule} (warning)"

    @property
    def entry(self) -> Entry | None:
        """The message at which it arose."""
        return self.stream.transcript.by_id.get(self.message_id or "")

    def details(self) -> list[str]:
        """Its evidence and its fix, a line each."""
        lines = [f"{each.label}: {each.text}" for each in self.evidence]
        return [*lines, f"Fix: {one_line(self.fix, 2000)}"]

    def as_text(self) -> str:
        first_line = f"{self.heading}: {one_line(self.message, 2000)}"
        return "\n  ".join([first_line, *self.details()])


def listed(names: Sequence[str]) -> str:
    """For a message: "north, south and west"."""
    if len(names) > MOST_NAMED:
        return f"{', '.join(names[:MOST_NAMED])} and {len(names) - MOST_NAMED} more"
    if len(names) == 1:
        return names[0]
    return f"{', '.join(names[:-1])} and {names[-1]}"
