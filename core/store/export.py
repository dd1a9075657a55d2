"""A thread as JSON lines: a header, then one event a line. `replay` reads it back."""

from collections.abc import Iterator

from agent_cockpit.core.store.codec import EXPORT_VERSION, to_json
from agent_cockpit.core.store.journal import Journal, Thread
from agent_cockpit.core.store.playback import about_thread


def export_lines(journal: Journal, thread: Thread) -> Iterator[str]:
    about = about_thread(thread)
    labels = {"thread": about.thread, "root": about.root, "model": about.model}
    yield to_json({"cockpit_export": EXPORT_VERSION, **labels, "source": about.source})
    for page in journal.pages(thread):
        yield from (to_json({"kind": type(event).__name__, "event": event}) for event in page)
