"""What a rule is, what it is given to read, and what it raises."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar, Literal

from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.facts import Occurrence, OwnedMessage
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Entry

Severity = Literal["error", "warning"]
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


@dataclass(frozen=True, slots=True)
class News:
    """All that has happened or changed since the rules last read the view, oldest first."""

    occurrences: list[Occurrence]
    children: list[Child]
    messages: list[OwnedMessage]


class Rule(ABC):
    """A Rule follows one view, and keeps the findings of one kind up to date.

    It may be given the news after each event or once at the end, and must find the same.
    """

    ID: ClassVar[str]
    GENERAL_ADVICE: ClassVar[str] = ""
    """For a source that has none of its own for this rule."""

    def __init__(self, view: RunView) -> None:
        self.view = view
        self.found: dict[Hashable, Finding] = {}
        """By cause, so that one cause gives one finding."""
        self.has_changed = False
        """Set when `found` changes, and cleared by whoever lists the findings."""

    @abstractmethod
    def read(self, news: News) -> None:
        """Raise or withdraw findings. Look only at what is in the news, and what it leads to."""

    @classmethod
    def advice(cls, view: RunView) -> str:
        """How to mend this, in the terms of the thread's framework if its source gave them."""
        return view.advice.get(cls.ID, cls.GENERAL_ADVICE)

    def raise_finding(self, cause: Hashable, finding: Finding) -> None:
        if self.found.get(cause) != finding:
            self.found[cause] = finding
            self.has_changed = True

    def withdraw(self, cause: Hashable) -> None:
        if cause in self.found:
            del self.found[cause]
            self.has_changed = True


class ChildRule(Rule):
    """A ChildRule judges each child as it stands, and again whenever it changes."""

    @abstractmethod
    def fault_of(self, child: Child) -> str | None:
        """What is wrong with this child, if anything."""

    def read(self, news: News) -> None:
        for child in _children_concerned(news):
            fault = self.fault_of(child)
            if fault is None:
                self.withdraw(child)
            else:
                finding = Finding(self.ID, (child.name,), fault, self.advice(self.view), child)
                self.raise_finding(child, finding)


def _children_concerned(news: News) -> set[Child]:
    """Those that changed, and those whose own message, call or result did."""
    children = set(news.children)
    for stream, entry in news.messages:
        if isinstance(stream, Child):
            children.add(stream)
        for call in entry.calls:
            children.update(call.children)
        if entry.answers:
            children.update(entry.answers.children)
    return children
