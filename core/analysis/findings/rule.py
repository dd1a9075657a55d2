"""What a rule is, and what it is given to read."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar

from agent_cockpit.core.analysis.findings.dialogue import Dialogue
from agent_cockpit.core.analysis.findings.finding import Finding
from agent_cockpit.core.analysis.findings.runs import Runs
from agent_cockpit.core.view.facts import Occurrence, OwnedMessage, RunBoundary
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Visit


@dataclass(frozen=True, slots=True)
class News:
    """All that has happened or changed since the rules last read the view, oldest first."""

    occurrences: list[Occurrence]
    children: list[Child]
    messages: list[OwnedMessage]
    visits: list[Visit]

    def __bool__(self) -> bool:
        return bool(self.occurrences or self.children or self.messages or self.visits)

    @property
    def boundaries(self) -> list[RunBoundary]:
        return [each for each in self.occurrences if isinstance(each, RunBoundary)]


class Rule(ABC):
    """A Rule follows one view, and keeps the findings of one kind up to date.

    It may be given the news after each event or once at the end, and must find the same.
    """

    ID: ClassVar[str]
    GENERAL_ADVICE: ClassVar[str] = ""
    """In Cockpit's own terms, for its own teams and for a source that gives none."""

    def __init__(self, view: RunView, dialogue: Dialogue, runs: Runs) -> None:
        self.view = view
        self.dialogue = dialogue
        self.runs = runs
        self.found: dict[Hashable, Finding] = {}
        """By the subject that was judged, such as a call or a child."""
        self.has_changed = False
        """Set when `found` changes, and cleared by whoever lists the findings."""
        self.prepare()

    def prepare(self) -> None:  # noqa: B027
        """Set up whatever the rule remembers between two readings."""

    @abstractmethod
    def read(self, news: News) -> None:
        """Raise or withdraw findings. Look only at what is in the news, and what it leads to."""

    @classmethod
    def advice(cls, view: RunView) -> str:
        """How to mend this, in the terms of the thread's framework if its source gave them."""
        return view.advice.get(cls.ID, cls.GENERAL_ADVICE)

    @property
    def fix(self) -> str:
        return self.advice(self.view)

    def conclude(self, subject: Hashable, finding: Finding | None) -> None:
        """Raise or reword the finding about this subject. None withdraws it."""
        if self.found.get(subject) == finding:
            return
        self.has_changed = True
        if finding is None:
            del self.found[subject]
        else:
            self.found[subject] = finding


class ChildRule(Rule):
    """A ChildRule judges each child as it stands, and again whenever it changes."""

    @abstractmethod
    def fault_of(self, child: Child) -> str | None:
        """What is wrong with this child, if anything."""

    def follows_from(self, child: Child) -> tuple[Hashable, ...]:
        return ()

    def read(self, news: News) -> None:
        for child in _children_concerned(news):
            self.conclude(child, self._judge(child))

    def _judge(self, child: Child) -> Finding | None:
        fault = self.fault_of(child)
        if fault is None:
            return None
        return Finding(
            rule=self.ID,
            agents=(child.name,),
            message=fault,
            fix=self.fix,
            stream=child,
            cause=child,
            follows_from=self.follows_from(child),
        )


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
