"""Shows what `trace` receives: in the app, as plain text or as the report."""

import asyncio
import os
import sys
import time
from contextlib import nullcontext, suppress

from agent_cockpit.cli.options import say
from agent_cockpit.cli.present import Output, print_json, save_screenshot
from agent_cockpit.core.analysis.report import report
from agent_cockpit.core.driver import About
from agent_cockpit.core.events import Event
from agent_cockpit.core.sources.otel import advice
from agent_cockpit.core.sources.otel.conversations import Conversation
from agent_cockpit.core.sources.otel.driver import TraceDriver
from agent_cockpit.core.sources.otel.program import Program
from agent_cockpit.core.sources.otel.session import Session
from agent_cockpit.core.sources.otel.traces import events_of
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.headless import Printer
from agent_cockpit.process import on_signals, stdout

_SILENT_SECONDS = 30


async def watch_traces(command: tuple[str, ...], host: str, port: int, output: Output) -> int:
    """Gives the program's exit status, or 0 if there is no program."""
    journal = SqliteJournal()
    program = None
    if command:
        log = journal.home / "output" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
        program = Program(command, log if output.is_app else None)
    session = Session(journal, program)
    text = None if output.is_app else _Text(session, output)
    try:
        # Set first, or the program would inherit a Ctrl+C that Cockpit was started ignoring.
        with on_signals(program.interrupt) if program else nullcontext():
            await session.start(host, port)
            await (_until_the_end(session) if text else _in_app(session))
    finally:
        await session.close()
    if text:
        await text.finish()
    for conversation in session.conversations.all:
        say(f"Saved as the thread {conversation.name}.")
    if not session.conversations.all:
        say(f"warning: {advice.about_silence(session.traces.span_count)}")
    if program is None:
        return 0
    if program.log and program.log.exists():
        say(f"The program's output is in {program.log}.")
    if program.status:
        say(f"The program ended with status {program.status}.")
    return program.status or 0


async def _in_app(session: Session) -> None:
    from agent_cockpit.app.tracing import TraceApp

    app = TraceApp(session)
    with on_signals(app.exit):
        await app.run_alone()
    if app.failure:
        raise app.failure
    if app.return_code:
        raise SystemExit(app.return_code)


async def _until_the_end(session: Session) -> None:
    def note_silence() -> None:
        if not session.conversations.all:
            say(f"note: {advice.about_silence(session.traces.span_count)}")

    reminder = asyncio.get_running_loop().call_later(_SILENT_SECONDS, note_silence)
    if session.program:
        await session.program.wait()
    else:
        stopped = asyncio.Event()
        with on_signals(stopped.set):
            say(f"Listening. Set OTEL_EXPORTER_OTLP_ENDPOINT={session.url} for your program.")
            await stopped.wait()
    reminder.cancel()


class _Printed:
    """This prints one conversation. Text cannot be moved, so each turn waits until it is whole."""

    def __init__(self, conversation: Conversation, *, as_json: bool) -> None:
        self.view = RunView()
        self.is_over = False
        self.driver = TraceDriver(conversation.about, self.events)
        self.printer = Printer(
            self.view, sys.stderr if as_json else stdout(), sys.stderr, speech=not as_json
        )
        self._conversation = conversation

    def events(self) -> list[Event]:
        turns = [turn for turn in self._conversation.turns if turn.is_whole or self.is_over]
        return events_of(turns, is_over=True)


class _Text:
    """This is the headless output: each conversation under its name, and then the report."""

    def __init__(self, session: Session, output: Output) -> None:
        self._session = session
        self._output = output
        self._printed: dict[Conversation, _Printed] = {}
        self._heading: Conversation | None = None
        session.on_change = self._print_news
        session.on_warning = lambda warning: say(f"warning: {warning}")

    async def finish(self) -> None:
        conversations = self._session.conversations.all
        for conversation in conversations:
            printed = self._printed_for(conversation)
            printed.is_over = True
            printed.driver.about = conversation.about
            printed.driver.catch_up()
            self._head(conversation)
            printed.printer.summarise()
        stdout().flush()
        turns = self._session.traces.turns()
        about = conversations[0].about if conversations else About("otel", "", "root")
        view = RunView()
        await TraceDriver(about, lambda: events_of(turns, is_over=True)).open(view.apply)
        if self._output.json:
            self._print_report(view, about)
        await save_screenshot(view, about, self._output)

    def _print_report(self, whole: RunView, about: About) -> None:
        with_requests = self._output.with_requests
        if self._session.program:
            print_json(report(whole, about, with_requests=with_requests))
            return
        threads = [
            report(self._printed[each].view, each.about, with_requests=with_requests)
            for each in self._session.conversations.all
        ]
        print_json({"source": "otel", "threads": threads})

    def _print_news(self) -> None:
        # If the reader has gone, the journal still gets everything, and `finish` says so.
        with suppress(OSError):
            for conversation in self._session.conversations.all:
                self._printed_for(conversation).driver.catch_up()
            stdout().flush()

    def _printed_for(self, conversation: Conversation) -> _Printed:
        if conversation not in self._printed:
            printed = _Printed(conversation, as_json=self._output.json)

            def print_event(event: Event) -> None:
                self._head(conversation)
                printed.printer(event)

            printed.driver.listen(print_event)
            self._printed[conversation] = printed
        return self._printed[conversation]

    def _head(self, conversation: Conversation) -> None:
        if self._heading is not conversation:
            self._heading = conversation
            print(f"thread {conversation.name}", file=sys.stderr if self._output.json else stdout())
