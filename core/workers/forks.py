"""Makes the thread of a fork in the workers' database, where a worker begins it by resuming."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial

from agent_cockpit.core.engine.forking.launch import ForkOptions, plan_records
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.store.fork import Change, Fork, Origin, free_name
from agent_cockpit.core.store.journal import ORIGIN
from agent_cockpit.core.workers import roster
from agent_cockpit.core.workers.database import Database
from agent_cockpit.core.workers.driver import WorkersDriver
from agent_cockpit.core.workers.journal import PostgresJournal


def fork_on_workers(
    url: str, team: Team | None, origin: Origin, changes: Sequence[Change], options: ForkOptions
) -> Fork:
    """With no team, it runs on the workers that serve the team of its origin."""
    records = plan_records(origin, changes, team, options)
    root = origin.root if team is None else team.root
    parts = origin.settings["parts"] if team is None else roster.parts_of(team)
    with closing(Database(url)) as database:
        journal = PostgresJournal(database)
        name = free_name(journal, origin.name, options.name)
        worker = roster.serving(database, parts)
        settings = {"parts": parts, "model_name": worker.model, ORIGIN: origin.as_setting()}
        thread = journal.create(name, root, settings)
        journal.lock(thread)
        journal.append(thread, [], records)
    driver = WorkersDriver(url, None, name, must_exist=True)
    return Fork(driver, partial(driver.resume, {}))
