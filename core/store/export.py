"""A thread as lines of strict JSON: a header, then one event a line. `replay` reads it back."""

from collections.abc import Iterator

from agent_cockpit.core.events import Event
from agent_cockpit.core.formats.json import strict_json
from agent_cockpit.core.store.codec import EXPORT_VERSION, as_stored, to_json
from agent_cockpit.core.store.hiding import hidden
from agent_cockpit.core.store.journal import Journal, Thread
from agent_cockpit.core.store.playback import about_thread


def export_lines(journal: Journal, thread: Thread) -> Iterator[str]:
    about = about_thread(thread)
    header = {
        "cockpit_export": EXPORT_VERSION,
        "thread": about.thread,
        "root": about.root,
        "model": hidden(about.model),
        "source": about.source,
    }
    yield to_json(header)
    for page in journal.pages(thread):
        yield from map(_line_of, page)


def _line_of(event: Event) -> str:
    entry = {"kind": type(event).__name__, "event": event}
    line = to_json(entry)
    if "NaN" in line or "Infinity" in line:
        return strict_json(as_stored(entry), separators=(",", ":"))
    return line
