"""`cockpit` with no command: a picker of threads and demos."""

import asyncio
from contextlib import closing

import click

from agent_cockpit.cli.attach import attach
from agent_cockpit.cli.demo import demo
from agent_cockpit.cli.present import Output, present
from agent_cockpit.cli.replay import saved_thread
from agent_cockpit.cli.resume import reopen
from agent_cockpit.core.errors import CockpitError
from agent_cockpit.core.store.journal import Thread
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.demos import PROMPTS

_IN_APP = Output(headless=False, json=False)


def pick_and_open(context: click.Context) -> None:
    if not _IN_APP.is_app:
        context.invoke(demo)
        return
    from agent_cockpit.app.picker import Choice, pick
    from agent_cockpit.cli.listing import list_threads, with_forks_under_origins

    with closing(SqliteJournal()) as journal:
        listed = list_threads(journal)
    if not listed:
        context.invoke(demo)
        return
    choices: list[Choice[Thread | str]] = []
    for each, depth in with_forks_under_origins(listed):
        also = f"{each.thread.root} {each.as_json()['team'] or ''}"
        choices.append(Choice(each.thread, *each.cells(depth), also_found_by=also))
    for name in PROMPTS:
        choices.append(Choice(name, f"demo {name}", "new"))
    chosen = asyncio.run(pick("threads", choices))
    if isinstance(chosen, str):
        context.invoke(demo, name=chosen)
    elif chosen:
        _open(context, chosen)


def _open(context: click.Context, thread: Thread) -> None:
    """To go on with it or, if its team or server is out of reach, to look at it."""
    try:
        if url := thread.settings.get("url"):
            user = thread.settings["user"]
            source = thread.settings["source"]
            context.invoke(attach, url=url, thread=thread.name, user=user, source=source)
        else:
            reopen(thread.name, _IN_APP)
    except CockpitError as error:
        why = f"Read only. {one_line(str(error))}"
        present(saved_thread(SqliteJournal(), thread.name), RunView(), _IN_APP, invitation=why)
