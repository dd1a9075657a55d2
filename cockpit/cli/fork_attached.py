"""Forks a thread that lives on a server, as far as that server allows."""

import asyncio
import sys
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, closing
from dataclasses import replace
from functools import partial
from typing import NoReturn

from agent_cockpit.cli.attach import parse_headers, say_how_to_go_on
from agent_cockpit.cli.present import Output, show
from agent_cockpit.core import events as ev
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.connect import Offer, connect
from agent_cockpit.core.sources.live.driver import ServerDriver
from agent_cockpit.core.sources.live.forking import ForkPoint, ForkStart, is_twin
from agent_cockpit.core.sources.live.http import Server
from agent_cockpit.core.sources.live.options import RunOptions
from agent_cockpit.core.store.fork import Change, Edit, Fork, free_name
from agent_cockpit.core.store.journal import ORIGIN, Thread
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.transcript import Entry

_OF_THE_ORIGIN = ev.ForkedFrom | ev.Reused | ev.Edited
"""If the origin is a fork, these tell of that one."""


def fork_attached(
    origin: Thread,
    changes: Sequence[Change],
    *,
    name: str | None,
    header: tuple[str, ...],
    output: Output,
) -> NoReturn:
    headers = parse_headers(header)
    options = RunOptions(wants_requests=output.with_requests)

    async def visit() -> int:
        fork = await open_attached_fork(
            origin, changes, name=name, headers=headers, options=options
        )
        view = RunView()
        status = await show(fork.driver, view, output, fork.opening, "Message", prints_past=True)
        assert isinstance(fork.driver, ServerDriver)
        say_how_to_go_on(fork.driver, view)
        return status

    sys.exit(asyncio.run(visit()))


async def open_attached_fork(
    origin: Thread,
    changes: Sequence[Change],
    *,
    name: str | None,
    headers: Mapping[str, str],
    options: RunOptions,
) -> Fork:
    """The new thread is made on the server and in the journal, and then attached as any other."""
    with closing(SqliteJournal()) as journal:
        name = free_name(journal, origin.name, name)
        events = [event for page in journal.pages(origin, restored=True) for event in page]
    events = [event for event in events if not isinstance(event, _OF_THE_ORIGIN)]
    point = _fork_point(origin, _view_of(events), changes)

    server = Server(origin.settings["url"], headers)
    async with AsyncExitStack() as undo:
        undo.push_async_callback(server.close)
        forker = (await _offer(server, origin, options)).client
        forker.agent = origin.root
        forker.thread = origin.settings["remote"]
        start = await forker.fork(events, point)
        _store(origin, name, forker.thread, start)
        driver = await (await _offer(server, origin, options)).open(name)
        undo.pop_all()
    return Fork(driver, partial(driver.begin_fork, start.request))


async def _offer(server: Server, origin: Thread, options: RunOptions) -> Offer:
    offer = await connect(server, origin.settings["source"], origin.root, origin.settings["user"])
    offer.client.options = options
    return offer


def _fork_point(origin: Thread, view: RunView, changes: Sequence[Change]) -> ForkPoint:
    if len(set(changes)) != 1:
        raise InputError(
            f"{origin.name!r} runs on its server, which runs again all that follows a change. "
            "Give exactly one --edit or --redo."
        )
    change = changes[0]
    entries = sorted(_entries_of(view), key=lambda entry: entry.number)
    entry = next((each for each in entries if change.id in (each.id, *each.other_ids)), None)
    if entry is None:
        raise InputError(
            f"{origin.name!r} has no message with the id {change.id!r}. "
            "The report gives each message's id: see cockpit replay --json."
        )
    new_text = change.text if isinstance(change, Edit) else None
    if entry.role not in ("assistant", "tool") and new_text is None:
        raise InputError(f"No call made the message {entry.id!r}, so it cannot be redone. Edit it.")
    if entry.role != "tool" and new_text is not None and not new_text.strip():
        raise InputError(f"The message {entry.id!r} cannot be left empty. Give it text.")
    message = _message_of(entry)
    earlier = [each for each in entries if each.number < entry.number and not each.removed]
    is_in_child = entry not in view.parent.transcript.by_id.values()
    alike = [each for each in earlier if bool(each.cause.branch) == is_in_child]
    return ForkPoint(
        message=message,
        new_text=new_text,
        other_ids=entry.other_ids,
        twins_before=sum(is_twin(_message_of(each), message) for each in alike),
        is_in_child=is_in_child,
    )


def _store(origin: Thread, name: str, remote: str, start: ForkStart) -> None:
    events: list[ev.Event] = [ev.ForkedFrom(thread=origin.name)]
    if start.edited_id:
        events.append(ev.Edited(message_id=start.edited_id))
    for entry in _entries_of(_view_of(start.history)):
        if entry.role in ("assistant", "tool") and entry.id != start.edited_id:
            is_model = entry.role == "assistant"
            events.append(ev.Reused(message_id=entry.id, usage=entry.usage, is_model=is_model))
    events += start.history
    came_from = {"thread": origin.name, "uuid": origin.uuid, "file": None}
    with closing(SqliteJournal()) as journal:
        thread = journal.create(name, origin.root)
        journal.remember(thread, origin.settings | {"remote": remote, ORIGIN: came_from})
        numbered = [replace(event, seq=seq) for seq, event in enumerate(events, 1)]
        journal.append(thread, numbered, {})


def _view_of(events: Sequence[ev.Event]) -> RunView:
    view = RunView()
    for event in events:
        view.apply(event)
    return view


def _entries_of(view: RunView) -> list[Entry]:
    entries = [entry for stream in view.streams() for entry in stream.transcript.by_id.values()]
    return list(dict.fromkeys(entries))


def _message_of(entry: Entry) -> Message:
    calls = tuple(call.request for call in entry.calls)
    return Message(
        entry.id,
        entry.role,
        text=str(entry.text),
        tool_calls=calls,
        tool_call_id=entry.tool_call_id,
    )
