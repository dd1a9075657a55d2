"""Finds the visits that one thread saw run, and that the other knows only from checkpoints."""

from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Visit
from agent_cockpit.core.view.transcript import Entry


def visits_retold(view: RunView, other: RunView) -> dict[Visit, Visit]:
    """Each visit of the view that the other retells, with its twin there.

    A graph's fork keeps the ids of the visits before it. Its record of them lacks the requests,
    the replies that entered no state, and what a `Send` gave, so its usage is not complete.
    """
    spent = other.parent.spent
    if spent is None or not spent.uncounted:
        return {}
    with_requests = {each.charge.visit for each in other.requests.all if each.charge}
    twins = {}
    for visit in view.visits.all:
        twin = other.visits.find(visit.id)
        if twin is None or twin in with_requests:
            continue
        if _has_ended_in_a_graph(twin) and _says_nothing_new(twin, visit):
            twins[visit] = twin
    return twins


def is_lost_in_retelling(entry: Entry, twin: Visit) -> bool:
    is_unkept_reply = entry.role == "assistant" and not entry.is_in_state
    return is_unkept_reply and not _is_held(entry, twin)


def _has_ended_in_a_graph(visit: Visit) -> bool:
    return visit.superstep is not None and visit.status == "complete"


def _says_nothing_new(twin: Visit, visit: Visit) -> bool:
    """A step that is run again from its checkpoint may keep its id, but its replies do not."""
    return all(_is_held(entry, visit) for entry in twin.entries if entry.role == "assistant")


def _is_held(entry: Entry, beside: Visit) -> bool:
    return any(id in beside.stream.transcript.by_id for id in (entry.id, *entry.other_ids))
