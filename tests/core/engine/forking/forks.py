"""Forks a thread of a test, and follows it."""

from contextlib import closing

from agent_cockpit import Team
from agent_cockpit.core.engine.forking.launch import ForkOptions, launch_fork
from agent_cockpit.core.store.fork import Origin
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.view.run_view import RunView
from tests.support import Session


class ForkSession(Session):
    def __init__(self, team, model, origin, *changes, attended=False, **options):
        with closing(SqliteJournal()) as journal:
            recorded = Origin.of_thread(journal, journal.get(origin))
        team = team if isinstance(team, Team) else Team(team)
        fork = launch_fork(team, recorded, changes, ForkOptions(model=model, **options))
        self.driver = fork.driver
        self.opening = fork.opening
        self.attended = attended
        self.view = RunView()
        self.events = []


async def forked(team, model, origin, *changes, **options):
    """The report of a fork of the thread whose report is `origin`. The model forgets its calls."""
    model.requests.clear()
    async with ForkSession(team, model, origin["thread"], *changes, **options) as session:
        await session.opening()
    return session.report


def messages_in(report):
    below = [message for child in report["children"] for message in child["messages"]]
    return [*report["transcript"], *below]


def id_of(report, text):
    (id,) = {message["id"] for message in messages_in(report) if message["text"] == text}
    return id


def calls_made(model):
    return {agent: len(requests) for agent, requests in model.requests.items() if requests}
