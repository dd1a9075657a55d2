"""What a run gave as its answer."""

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.transcript import Entry


def output_of(view: RunView) -> Json:
    """The last run's answer as data, or else its last reply. None unless it succeeded."""
    if view.outcome != "success":
        return None
    if view.given_output is not None:
        return view.given_output
    for item in reversed(view.parent.transcript.items):
        if isinstance(item, Entry) and _is_answer(item, since=view.run_began.number):
            return str(item.text)
    return None


def _is_answer(entry: Entry, since: int) -> bool:
    if entry.role != "assistant" or entry.began.number < since:
        return False
    return not entry.removed and not entry.calls and entry.text.length > 0
