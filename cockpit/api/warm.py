"""Keeps what was read of the latest threads, so that one more turn need not read them again."""

import threading
from dataclasses import dataclass

from agent_cockpit.core.analysis.findings.review import Review
from agent_cockpit.core.engine.running.open_thread import Absorbed
from agent_cockpit.core.store.journal import Revision
from agent_cockpit.core.text.secrets import Secrets, known_secrets

_MOST_THREADS = 32


@dataclass(frozen=True, slots=True)
class WarmThread:
    """A WarmThread is all that had been folded from a thread at one revision. It holds no lock."""

    revision: Revision
    secrets: Secrets
    """Those that were hidden from the view."""
    absorbed: Absorbed
    review: Review
    """It has the view."""


_by_uuid: dict[str, WarmThread] = {}
"""The least recently used comes first."""
_lock = threading.Lock()


def take(revision: Revision | None) -> WarmThread | None:
    """None unless this process left the thread as it is now. Whoever takes it may change it."""
    if revision is None:
        return None
    with _lock:
        thread = _by_uuid.pop(revision.uuid, None)
    if thread and thread.revision == revision and thread.secrets is known_secrets():
        return thread
    return None


def keep(thread: WarmThread) -> None:
    with _lock:
        _by_uuid[thread.revision.uuid] = thread
        if len(_by_uuid) > _MOST_THREADS:
            del _by_uuid[next(iter(_by_uuid))]
