"""Loads the team that a command or a thread names."""

import os
import shlex
from contextlib import closing
from typing import TYPE_CHECKING

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.process import claim_stdout

if TYPE_CHECKING:
    from agent_cockpit.core.engine.team.team import Team

DEMO = "cockpit demo "
"""Starts what a thread remembers as its team, when that is a demo."""


def load(reference: str) -> "Team":
    from agent_cockpit.core.engine.team.file import load_team
    from agent_cockpit.core.engine.tools.processes import leave_none_behind
    from agent_cockpit.demos import load_demo

    if reference.startswith(DEMO):
        return load_demo(reference.removeprefix(DEMO)).team
    claim_stdout()
    leave_none_behind()
    return load_team(reference)


def go_to_remembered_team(thread: str) -> str:
    """Its tools must go on in the folder where they began."""
    with closing(SqliteJournal()) as journal:
        settings = journal.get(thread).settings
    if url := settings.get("url"):
        again = shlex.join(["cockpit", "attach", url, "--thread", thread])
        raise InputError(f"{thread!r} is a thread on a server. Go on with: {again}")
    if settings.get("source") == "otel":
        again = shlex.join(["cockpit", "replay", thread])
        raise InputError(f"{thread!r} is a trace of another program. Look at it with: {again}")
    if not settings.get("team"):
        raise InputError(f"{thread!r} was started from Python. Name its team with --team.")
    # A relative COCKPIT_HOME must go on meaning the same folder.
    os.environ["COCKPIT_HOME"] = str(journal.home)
    try:
        os.chdir(settings["folder"])
    except OSError as error:
        raise InputError(
            f"Cannot enter {settings['folder']}, where {thread!r} ran: {error.strerror}. "
            "To go on in the current folder, name the team with --team."
        ) from error
    return str(settings["team"])
