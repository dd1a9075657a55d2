"""`attach`: the cockpit for a server that the user already has."""

import asyncio
import json
import shlex
import sys
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, get_args

import click

from agent_cockpit.cli.answers import AnswerFlags, answer_options, ways_to_answer
from agent_cockpit.cli.options import output_options, piped_prompt, say
from agent_cockpit.cli.present import Output, show
from agent_cockpit.cli.tables import print_table, when
from agent_cockpit.core.driver import Source
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.run_view import RunView

if TYPE_CHECKING:
    from agent_cockpit.core.sources.connect import Offer
    from agent_cockpit.core.sources.live.driver import ServerDriver

_SOURCES = [source for source in get_args(Source) if source != "cockpit"]


@click.command()
@click.argument("url")
@click.argument("prompt", required=False)
@click.option("--agent", metavar="NAME", help="The graph, app or endpoint, if there are several.")
@click.option("--thread", metavar="ID", help="Open this thread or session, with its history.")
@click.option("--header", "-H", multiple=True, metavar="K:V", help="Sent only to URL's origin.")
@click.option("--source", type=click.Choice(_SOURCES), help="Skip detection.")
@click.option("--user", default="user", show_default=True, help="Whose ADK sessions to use.")
@click.option("--watch", is_flag=True, help="Follow the runs that others start on the thread.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86400, min_open=True),
    metavar="SECONDS",
    help="Give a stream up after this much silence.",
)
@click.option("--transcript-node", "nodes", multiple=True, metavar="NAME", help="As for replay.")
@answer_options
@output_options
def attach(
    url: str,
    prompt: str | None,
    agent: str | None,
    thread: str | None,
    header: tuple[str, ...],
    source: str | None,
    user: str,
    watch: bool,
    timeout: float | None,
    nodes: tuple[str, ...],
    answers: AnswerFlags,
    output: Output,
) -> None:
    """Talk to the LangGraph, ADK or AG-UI server at URL. With no PROMPT, pick or list."""
    from agent_cockpit.core.sources.connect import connect
    from agent_cockpit.core.sources.live.http import Server

    if not (answers or watch):
        prompt = piped_prompt(prompt)
    if answers and (prompt or not thread):
        raise InputError("Answers need the --thread that is waiting, and no prompt.")
    if watch and (prompt or answers or not (thread or output.is_app)):
        raise InputError("--watch needs the --thread to follow, and no prompt or answers.")
    server, view = Server(url, _headers(header), timeout), RunView(nodes)

    async def visit() -> int:
        try:
            offer, chosen = await connect(server, source, agent, user), thread
            if not (thread or prompt or output.is_app):
                return await _list(offer, output)
            if output.is_app and not thread:
                if (picked := await _pick(offer, bool(prompt), watch)) is None:
                    return 0
                offer, chosen = picked
            driver = await offer.open(chosen, watch=watch)
            return await _converse(driver, view, output, prompt, answers)
        finally:
            await server.close()

    sys.exit(asyncio.run(visit()))


def _headers(given: tuple[str, ...]) -> dict[str, str]:
    pairs = [header.partition(":") for header in given]
    if not all(colon and name.strip() and " " not in name.strip() for name, colon, _ in pairs):
        # What was given is not quoted, as it may be a key.
        raise InputError("--header needs a name, a colon and a value: 'Authorization: Bearer …'")
    return {name.strip(): value.strip() for name, _, value in pairs}


async def _converse(
    driver: "ServerDriver", view: RunView, output: Output, prompt: str | None, answers: AnswerFlags
) -> int:
    async def opening() -> None:
        await driver.wait()
        if prompt:
            await driver.send(prompt)
        elif answers:
            if not (given := answers.for_(view.pending, yes="true")):
                raise InputError("Nothing on this thread is waiting for an answer.")
            await driver.resume(given)

    speaks = bool(prompt or answers)
    begin = opening if speaks or not output.is_app else None
    status = await show(driver, view, output, begin, "Message", prints_past=not speaks)
    if not driver.is_empty:
        client = driver.client
        again = ["cockpit", "attach", client.server.shown, "--thread", driver.about.thread]
        again += ["--user", client.user] * (client.user != "user")
        if any(question.kind for question in view.pending.values()):
            say(f"Answer with: {shlex.join(again)} {ways_to_answer(view.pending)}")
        else:
            say(f"Go on with: {shlex.join(again)}")
    return status


async def _list(offer: "Offer", output: Output) -> int:
    threads, client = await offer.threads(), offer.client
    if output.json:
        listing = {
            "source": client.SOURCE,
            "agents": offer.agents,
            "threads": [*map(asdict, threads)],
        }
        click.echo(json.dumps(listing, indent=2))
        return 0
    click.echo(f"Agents: {', '.join(map(one_line, offer.agents)) or 'none'}")
    if threads:
        rows = [
            [one_line(t.id), one_line(t.agent), when(t.used), one_line(t.status)] for t in threads
        ]
        print_table(["thread", "agent", "used", "status"], rows)
    say(f"That is what this {client.SOURCE} server has. Give a prompt, or --thread ID.")
    return 0


async def _pick(offer: "Offer", has_prompt: bool, watch: bool) -> "tuple[Offer, str | None] | None":
    from agent_cockpit.app.picker import Choice, pick

    threads = [] if has_prompt else await offer.threads()
    choices: list[Choice[tuple[Offer, str | None]]] = [
        Choice((replace(offer, agents=[agent]), None), agent, "new thread")
        for agent in ([] if watch else offer.agents)
    ]
    choices += [
        Choice((offer, t.id), t.agent or "thread", t.id, t.status, when(t.used)) for t in threads
    ]
    if watch and not choices:
        raise InputError("The server has no thread to watch yet. Start one from your app first.")
    if not (threads or len(choices) > 1):
        return offer, None
    return await pick(f"{offer.client.SOURCE} at {offer.client.server.shown}", choices)
