"""`attach`: the cockpit for a server that the user already has."""

import asyncio
import shlex
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, get_args

import click

from agent_cockpit.cli.answers import AnswerFlags, answer_options, ways_to_answer
from agent_cockpit.cli.given import GivenJson, given_options
from agent_cockpit.cli.options import output_options, piped_prompt, say
from agent_cockpit.cli.present import Output, show
from agent_cockpit.cli.tables import print_table, when
from agent_cockpit.cli.thread_names import whole_name
from agent_cockpit.core.driver import Source
from agent_cockpit.core.errors import CockpitError, InputError
from agent_cockpit.core.formats.json import Json, strict_json
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.run_view import RunView

if TYPE_CHECKING:
    from agent_cockpit.core.sources.connect import Offer
    from agent_cockpit.core.sources.live.client import RemoteThread
    from agent_cockpit.core.sources.live.driver import ServerDriver

_SOURCES = [source for source in get_args(Source) if source not in ("cockpit", "otel")]
_ANSWERS_NEED = "Answers need the --thread that is waiting, and no prompt or --input."


@dataclass(frozen=True, slots=True)
class _Chosen:
    offer: "Offer"
    thread: str | None
    """None starts a new one."""


@dataclass(frozen=True, slots=True)
class _Start:
    """This is what the command line says to do once the thread is open."""

    prompt: str
    input: Json
    answers: AnswerFlags


@click.command()
@click.argument("url")
@click.argument("prompt", required=False)
@click.option("--agent", metavar="NAME", help="The graph, app or endpoint, if there are several.")
@click.option("--thread", metavar="ID", help="Open this thread or session, with its history.")
@click.option("--as", "name", metavar="NAME", help="Give a new thread this name in the journal.")
@click.option("--header", "-H", multiple=True, metavar="K:V", help="Sent only to URL's origin.")
@click.option("--source", type=click.Choice(_SOURCES), help="Skip detection.")
@click.option("--user", default="user", show_default=True, help="Whose ADK sessions to use.")
@click.option("--watch", is_flag=True, help="Follow others' runs, on --thread or on any thread.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86400, min_open=True),
    metavar="SECONDS",
    help="Give a stream up after this much silence.",
)
@click.option("--transcript-node", "nodes", multiple=True, metavar="NAME", help="As for replay.")
@given_options
@answer_options
@output_options
def attach(
    url: str,
    prompt: str | None,
    agent: str | None,
    thread: str | None,
    name: str | None,
    header: tuple[str, ...],
    source: str | None,
    user: str,
    watch: bool,
    timeout: float | None,
    nodes: tuple[str, ...],
    given: GivenJson,
    answers: AnswerFlags,
    output: Output,
) -> None:
    """Talk to a LangGraph, ADK, AG-UI or Cloudflare server. With no PROMPT, pick or list."""
    from agent_cockpit.core.sources.connect import connect
    from agent_cockpit.core.sources.live.http import Server
    from agent_cockpit.core.sources.live.options import RunOptions

    has_input = given.input is not None
    if not (answers or watch or has_input):
        prompt = piped_prompt(prompt)
    starts_run = bool(prompt) or has_input
    if answers and starts_run:
        raise InputError(_ANSWERS_NEED)
    if watch and (starts_run or answers):
        raise InputError("--watch follows others' runs, so it takes no prompt, input or answers.")
    options = RunOptions(
        context=given.context,
        config=given.config,
        state=given.state,
        wants_requests=output.with_requests,
    )
    if options.given() and not (starts_run or answers or output.is_app):
        flag = next(iter(options.given()))
        raise InputError(f"--{flag} goes with a run. Give a prompt, --input or answers too.")
    headers = parse_headers(header)

    @asynccontextmanager
    async def connected() -> AsyncIterator["Offer"]:
        """The connection is closed if the block fails. A driver closes its own."""
        server = Server(url, headers, timeout)
        async with AsyncExitStack() as undo:
            undo.push_async_callback(server.close)
            offer = await connect(server, source, agent, user)
            offer.client.options = options
            yield offer
            undo.pop_all()

    async def open_thread(id: str) -> "ServerDriver":
        async with connected() as offer:
            return await offer.open(id, watch=output.is_app)

    async def use(offer: "Offer") -> int:
        nonlocal thread
        thread = offer.thread_meant(thread)
        if answers and not thread:
            raise InputError(_ANSWERS_NEED)
        if watch and not thread:
            return await _watch_server(offer, open_thread, nodes, output)
        if not (thread or starts_run or output.is_app):
            return await _list(offer, output)
        chosen: _Chosen | None = _Chosen(offer, await _whole_name(offer, thread))
        if output.is_app and not thread:
            chosen = await _pick(offer, has_prompt=starts_run)
        if chosen is None:
            return 0
        driver = await chosen.offer.open(chosen.thread, watch=watch, name=name)
        start = _Start(prompt or "", given.input, answers)
        return await _converse(driver, RunView(nodes), output, start)

    async def visit() -> int:
        async with connected() as offer:
            status = await use(offer)
        await offer.client.server.close()
        return status

    sys.exit(asyncio.run(visit()))


def parse_headers(given: tuple[str, ...]) -> dict[str, str]:
    headers = {}
    for header in given:
        name, colon, value = header.partition(":")
        name = name.strip()
        if not colon or not name or " " in name:
            # What was given is not quoted, as it may be a key.
            raise InputError(
                "--header needs a name, a colon and a value: 'Authorization: Bearer …'"
            )
        headers[name] = value.strip()
    return headers


async def _converse(driver: "ServerDriver", view: RunView, output: Output, start: _Start) -> int:
    try:
        await driver.check_options()
        if start.input is not None:
            await driver.check_input(start.input)
    except CockpitError:
        await driver.close()
        raise

    async def opening() -> None:
        await driver.wait()
        if start.input is not None:
            await driver.send_input(start.input, start.prompt)
        elif start.prompt:
            await driver.send(start.prompt)
        elif start.answers:
            given = start.answers.to_questions(view.pending, "true", driver.answers_per_call)
            if not given:
                raise InputError("Nothing on this thread is waiting for an answer.")
            await driver.resume(given)

    speaks = bool(start.prompt or start.answers) or start.input is not None
    begin = opening if speaks or not output.is_app else None
    status = await show(driver, view, output, begin, "Message", prints_past=not speaks)
    if not driver.is_empty:
        say_how_to_go_on(driver, view)
    return status


def say_how_to_go_on(driver: "ServerDriver", view: RunView) -> None:
    client = driver.client
    again = ["cockpit", "attach", client.server.shown]
    if not client.thread_in_url:
        again += ["--thread", driver.about.thread]
    if client.user != "user":
        again += ["--user", client.user]
    if any(question.kind for question in view.pending.values()):
        say(f"Answer with: {shlex.join(again)} {ways_to_answer(view.pending)}")
    else:
        say(f"Go on with: {shlex.join(again)}")


async def _list(offer: "Offer", output: Output) -> int:
    from agent_cockpit.core.sources.live.client import MOST_THREADS

    threads = await offer.threads()
    source = offer.client.SOURCE
    if len(threads) == MOST_THREADS:
        say(f"note: these are the latest {MOST_THREADS:,} threads. --thread opens older ones too.")
    if output.json:
        described = [asdict(thread) for thread in threads]
        listing = {"source": source, "agents": offer.agents, "threads": described}
        click.echo(strict_json(listing, indent=2))
        return 0
    agents = ", ".join(one_line(agent) for agent in offer.agents)
    click.echo(f"Agents: {agents or 'none'}")
    if threads:
        rows = [[each.id, each.agent, when(each.used), each.status] for each in threads]
        cleaned = [[one_line(cell) for cell in row] for row in rows]
        print_table(["thread", "agent", "used", "status"], cleaned)
    say(f"That is what this {source} server has. Give a prompt, or --thread ID.")
    return 0


async def _pick(offer: "Offer", *, has_prompt: bool) -> _Chosen | None:
    """None if the user leaves the picker. With nothing to choose between, it is not shown."""
    from agent_cockpit.app.picker import Choice, pick

    threads = [] if has_prompt else await offer.threads()
    choices: list[Choice[_Chosen]] = []
    for agent in offer.agents:
        fresh = _Chosen(replace(offer, agents=[agent]), None)
        choices.append(Choice(fresh, agent, "new thread"))
    for thread in threads:
        choices.append(Choice(_Chosen(offer, thread.id), *_cells_of(thread)))
    if not threads and len(choices) <= 1:
        return _Chosen(offer, None)
    return await pick(_heading(offer), choices)


def _heading(offer: "Offer") -> str:
    return f"{offer.client.SOURCE} at {offer.client.server.shown}"


async def _whole_name(offer: "Offer", given: str | None) -> str | None:
    """A server's own id is never taken for the start of a name in the journal."""
    if given is None:
        return None
    # Where the server keeps no threads, a name that is not known starts a new one.
    by_prefix = offer.client.KEEPS_THREADS
    names = offer.known_names()
    begins_another = given not in names and any(name.startswith(given) for name in names)
    if by_prefix and begins_another and await offer.client.find_thread(given, offer.agents):
        return given
    return whole_name(given, names, by_prefix=by_prefix)


def _cells_of(thread: "RemoteThread") -> list[str]:
    return [thread.agent or "thread", thread.id, thread.status, when(thread.used)]


async def _watch_server(
    offer: "Offer",
    open_thread: Callable[[str], Awaitable["ServerDriver"]],
    nodes: tuple[str, ...],
    output: Output,
) -> int:
    from agent_cockpit.cli.watch import ServerWatch

    if output.screenshot:
        raise InputError("--screenshot draws one thread. Give --thread with --watch.")
    activity = await offer.activity()
    if not output.is_app:
        say(f"Watching {offer.client.server.shown} for new runs. Ctrl+C stops.")
        await ServerWatch(activity, open_thread, nodes, output).run(offer.client.SOURCE)
        return 0
    from agent_cockpit.app.following import Follower
    from agent_cockpit.app.picker import Choice

    async def choices() -> list[Choice[str]]:
        return [Choice(thread.id, *_cells_of(thread)) for thread in await offer.threads()]

    new_runs = (thread.id async for thread in activity.changed_threads())
    await Follower(_heading(offer), new_runs, choices, open_thread, nodes).run()
    return 0
