"""Short ways to write the events that these tests fold."""

from agent_cockpit.core import events as ev
from agent_cockpit.core.view.run_view import RunView

SUCCESS = ev.RunEnded(outcome="success")
PAUSE = ev.RunEnded(outcome="interrupted")
RESUME = ev.RunStarted(resumed=True)


def view_of(*events):
    view = RunView()
    for event in (ev.RunStarted(), *events):
        view.apply(event)
    return view


def starts(name, id=None, **fields):
    return ev.VisitStarted(visit_id=id or name, name=name, **fields)


def ends(id, **fields):
    return ev.VisitEnded(visit_id=id, **fields)


def occurrences(view, kind):
    return [each for each in view.facts.occurrences.since(0) if isinstance(each, kind)]


def column(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]
