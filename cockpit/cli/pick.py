"""`cockpit` with no command: a picker of threads and demos."""

import asyncio
from contextlib import closing

import click

from agent_cockpit.cli.attach import attach
from agent_cockpit.cli.demo import demo
from agent_cockpit.cli.present import Output, present
from agent_cockpit.cli.resume import reopen
from agent_cockpit.cli.threads import describe_thread
from agent_cockpit.core.errors import CockpitError
from agent_cockpit.core.store.journal import Thread
from agent_cockpit.core.store.playback import SavedThread
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.demos import PROMPTS

_IN_APP = Output(headless=False, json=False)


def pick_and_open(context: click.Context) -> None:
    with closing(SqliteJournal()) as journal:
        threads = journal.threads() if _IN_APP.is_app else []
        rows = [(thread, describe_thread(journal, thread)) for thread in threads]
    if not rows:
        context.invoke(demo)
        return
    from agent_cockpit.app.picker import Choice, pick

    choices: list[Choice[Thread | str]] = [
        Choice(thread, *(row[key] or "" for key in ("name", "outcome", "used", "team")))
        for thread, row in rows
    ]
    choices += [Choice(name, f"demo {name}", "new") for name in PROMPTS]
    chosen = asyncio.run(pick("threads", choices))
    if isinstance(chosen, str):
        context.invoke(demo, name=chosen)
    elif chosen:
        _open(context, chosen)


def _open(context: click.Context, thread: Thread) -> None:
    """To go on with it or, if its team or server is out of reach, to look at it."""
    try:
        if url := thread.settings.get("url"):
            user, source = thread.settings["user"], thread.settings["source"]
            context.invoke(attach, url=url, thread=thread.name, user=user, source=source)
        else:
            reopen(thread.name, _IN_APP)
    except CockpitError as error:
        why = f"Read only. {one_line(str(error))}"
        present(SavedThread(SqliteJournal(), thread.name), RunView(), _IN_APP, invitation=why)
