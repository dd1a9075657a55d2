"""Forking a thread or an export from Python."""

import os
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from agent_cockpit.arguments import refuse, require_text, require_text_or_none
from agent_cockpit.core.analysis.report import report
from agent_cockpit.core.engine.agents.node import Node
from agent_cockpit.core.engine.forking.launch import ForkOptions, launch_fork
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.sources.cockpit_export import origin_in_export
from agent_cockpit.core.store.fork import Change, Edit, Origin, Redo
from agent_cockpit.core.store.journal import Journal
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.view.run_view import RunView


async def fork(
    team: Team | Node,
    origin: str | os.PathLike[str],
    *,
    edits: Mapping[str, str] | None = None,
    redo: Iterable[str] = (),
    name: str | None = None,
    model: Any = None,
    base_url: str | None = None,
    offline: bool = False,
) -> dict[str, Any]:
    """Run a thread or an export again as a new thread, and return the report of that.

    `edits` gives new text by message id, and `redo` the ids of messages whose calls are made
    again. Any other call is made only if its input has changed. Bad input raises CockpitError.
    """
    if not isinstance(team, Team | Node):
        refuse("team", "a Team or an agent, such as load_team(path) gives", team)
    if not isinstance(origin, str | os.PathLike):
        refuse("origin", "the name of a thread or the path of an export", origin)
    require_text_or_none("name", name)
    require_text_or_none("base_url", base_url)
    changes = changes_of(edits, redo)
    options = ForkOptions(name=name, model=model, base_url=base_url, offline=bool(offline))
    with closing(SqliteJournal()) as journal:
        recorded = read_origin(origin, journal)
    forked = launch_fork(team if isinstance(team, Team) else Team(team), recorded, changes, options)
    view = RunView()
    try:
        await forked.driver.open(view.apply)
        await forked.opening()
    finally:
        await forked.driver.close()
    return report(view, forked.driver.about)


def changes_of(edits: object, redo: object) -> list[Change]:
    """Raises InputError for arguments of the wrong kind."""
    if edits is None:
        edits = {}
    if not isinstance(edits, Mapping):
        refuse("edits", "a dict from the id of each message to its new text", edits)
    if isinstance(redo, str) or not isinstance(redo, Iterable):
        refuse("redo", "a list of message ids", redo)
    changes: list[Change] = []
    for id, text in edits.items():
        require_text("Each key of edits", id)
        require_text(f"edits[{id!r}]", text)
        changes.append(Edit(id, text))
    for id in redo:
        require_text("Each item of redo", id)
        changes.append(Redo(id))
    return changes


def names_file(source: str | os.PathLike[str]) -> bool:
    """A folder may share a thread's name. Unlike Path's, these tests never raise."""
    if not isinstance(source, str):
        return True
    return os.path.exists(source) and not os.path.isdir(source)  # noqa: PTH110, PTH112


def read_origin(source: str | os.PathLike[str], journal: Journal) -> Origin:
    """An export's team and models are those of its thread, if this journal still has that."""
    if names_file(source):
        origin = origin_in_export(Path(source))
        thread = journal.find(origin.name)
        if thread and thread.uuid == origin.uuid:
            return replace(origin, settings=thread.settings)
        return origin
    thread = journal.get(str(source), "file or thread")
    if thread.settings.get("source", "cockpit") != "cockpit":
        raise InputError(
            f"{thread.name!r} is no thread of a team of Cockpit's, so it has no steps to reuse. "
            "The command cockpit fork can fork a thread that is attached to a server."
        )
    return Origin.of_thread(journal, thread)
