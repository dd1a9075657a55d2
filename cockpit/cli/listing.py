"""What `threads` and the picker say of each thread, with forks under their origin."""

import json
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict, dataclass

from agent_cockpit.cli.tables import when
from agent_cockpit.core import events as ev
from agent_cockpit.core.analysis.findings.review import findings_of
from agent_cockpit.core.analysis.findings.rules import RULE_IDS
from agent_cockpit.core.analysis.wording import compact, dollars
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.store.journal import ORIGIN, Journal, Thread
from agent_cockpit.core.store.sqlite import default_home
from agent_cockpit.core.text.display import counted, one_line
from agent_cockpit.core.view.run_view import RunView

HEADINGS = ["name", "age", "outcome", "findings", "cost", "first message"]
_CACHE = "figures.json"
_SECONDS_IN = {"d": 86400, "h": 3600, "m": 60}


@dataclass(frozen=True, slots=True)
class Figures:
    """What only a fold of the whole thread can tell. It holds no text, as it is kept on disk."""

    findings: int
    tokens: int | None
    cost: float | None
    complete: bool


@dataclass(frozen=True, slots=True)
class ListedThread:
    """A ListedThread is one row of the list of threads."""

    thread: Thread
    outcome: str | None
    first_message: str
    figures: Figures

    @property
    def origin(self) -> dict[str, Json]:
        return self.thread.settings.get(ORIGIN) or {}

    def as_json(self) -> Json:
        settings = self.thread.settings
        return {
            "name": self.thread.name,
            "outcome": self.outcome,
            "used": when(self.thread.used),
            "root": self.thread.root,
            "team": settings.get("team") or settings.get("url"),
            "first_message": self.first_message,
            **asdict(self.figures),
            "origin": self.origin.get("thread"),
        }

    def cells(self, depth: int) -> list[str]:
        """Under HEADINGS. `depth` counts the origins that are listed above it."""
        indent = f"{'·' * (depth - 1)}↳ " if depth else ""
        findings = self.figures.findings
        return [
            indent + one_line(self.thread.name),
            _age(time.time() - self.thread.used),
            self.outcome or "",
            counted(findings, "finding") if findings else "",
            _spent(self.figures),
            one_line(self.first_message),
        ]


def list_threads(journal: Journal) -> list[ListedThread]:
    """The latest first. A thread is folded again only if it has changed since the last listing."""
    known = _read_cache()
    kept = {}
    listed = []
    for thread in journal.threads():
        last = journal.last_run_event(thread)
        key = f"{thread.uuid} {thread.used} {last.seq if last else 0} {len(RULE_IDS)}"
        figures = known.get(key) or _figures_of(journal, thread)
        if isinstance(last, ev.RunEnded):
            kept[key] = figures
        outcome = _outcome(journal, thread, last)
        listed.append(ListedThread(thread, outcome, _first_message(journal, thread), figures))
    if kept != known:
        _write_cache(kept)
    return listed


def with_forks_under_origins(listed: list[ListedThread]) -> list[tuple[ListedThread, int]]:
    """Each with its depth. A family comes where its latest member would."""
    by_uuid = {each.thread.uuid: each for each in listed}
    forks: defaultdict[str, list[ListedThread]] = defaultdict(list)
    roots: dict[str, ListedThread] = {}
    for each in listed:
        if each.origin.get("uuid") in by_uuid:
            forks[each.origin["uuid"]].append(each)
        root = each
        while root.origin.get("uuid") in by_uuid:
            root = by_uuid[root.origin["uuid"]]
        roots.setdefault(root.thread.uuid, root)

    rows = []
    waiting = [(root, 0) for root in reversed(roots.values())]
    while waiting:
        each, depth = waiting.pop()
        rows.append((each, depth))
        waiting += [(fork, depth + 1) for fork in reversed(forks[each.thread.uuid])]
    return rows


def _outcome(journal: Journal, thread: Thread, last: ev.Event | None) -> str | None:
    if last is None:
        return None
    if isinstance(last, ev.RunEnded):
        return last.outcome
    return "waiting" if journal.is_waiting(thread) else "unfinished"


def _first_message(journal: Journal, thread: Thread) -> str:
    view = RunView()
    for event in journal.page(thread, 0):
        view.apply(event)
        for entry in view.parent.transcript.entries:
            if entry.is_from_user and entry.text.length:
                return str(entry.text)
    return ""


def _figures_of(journal: Journal, thread: Thread) -> Figures:
    view = RunView()
    for page in journal.pages(thread):
        for event in page:
            view.apply(event)
    findings = len(findings_of(view))
    usage = view.usage
    if usage is None:
        return Figures(findings, tokens=None, cost=None, complete=False)
    return Figures(findings, usage.total_tokens, usage.cost, usage.is_complete)


def _read_cache() -> dict[str, Figures]:
    try:
        saved = json.loads((default_home() / _CACHE).read_bytes())
        return {key: Figures(**figures) for key, figures in saved.items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def _write_cache(figures: dict[str, Figures]) -> None:
    """Without it the next listing is only slower."""
    path = default_home() / _CACHE
    with suppress(OSError):
        path.touch(mode=0o600)
        path.write_text(json.dumps({key: asdict(each) for key, each in figures.items()}))


def _age(seconds: float) -> str:
    for unit, length in _SECONDS_IN.items():
        if seconds >= length:
            return f"{int(seconds // length)}{unit} ago"
    return "just now"


def _spent(figures: Figures) -> str:
    """In dollars, or in tokens where no price is known."""
    if figures.tokens is None:
        return ""
    at_least = "" if figures.complete else "≥"
    if figures.cost is None:
        return f"{at_least}{compact(figures.tokens)} tokens"
    return f"{at_least}{dollars(figures.cost)}"
