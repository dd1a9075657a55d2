"""`attach --watch` with no thread, headless: the new runs of a whole server."""

import asyncio
import io
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TextIO

from agent_cockpit.cli.options import say
from agent_cockpit.cli.present import Output, print_json
from agent_cockpit.core.analysis.report import report
from agent_cockpit.core.errors import CockpitError, ServerError
from agent_cockpit.core.events import Event
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.live.activity import POLL_SECONDS, ServerActivity
from agent_cockpit.core.sources.live.driver import ServerDriver
from agent_cockpit.core.tasks import spawn
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.headless import Printer
from agent_cockpit.process import on_signals, stdout

_LENGTH_OF_LABEL = 8


@dataclass(slots=True)
class _Followed:
    """This is what is kept of a thread between its runs."""

    task: asyncio.Task[None] | None = None
    has_news: bool = False
    printed_seq: int = 0
    report: Json = None


class ServerWatch:
    """This records and prints each thread that has a new run, and lets go of it when that ends."""

    def __init__(
        self,
        activity: ServerActivity,
        open_thread: Callable[[str], Awaitable[ServerDriver]],
        nodes: tuple[str, ...],
        output: Output,
    ) -> None:
        self._activity = activity
        self._open_thread = open_thread
        self._nodes = nodes
        self._output = output
        self._threads: dict[str, _Followed] = {}

    async def run(self, source: str) -> None:
        """Until Ctrl+C."""
        following = spawn(self._follow_all())
        try:
            with on_signals(following.cancel), suppress(asyncio.CancelledError):
                await following
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        finally:
            if self._output.json:
                reports = [each.report for each in self._threads.values() if each.report]
                print_json({"source": source, "threads": reports})

    async def _follow_all(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            async for thread in self._activity.changed_threads():
                followed = self._threads.setdefault(thread.id, _Followed())
                followed.has_news = True
                if followed.task is None or followed.task.done():
                    followed.task = tasks.create_task(self._follow(thread.id, followed))

    async def _follow(self, id: str, followed: _Followed) -> None:
        last_problem = ""
        while followed.has_news:
            followed.has_news = False
            try:
                await self._print_news(id, followed)
            except CockpitError as error:
                if str(error) != last_problem:
                    say(f"warning: thread {one_line(id)}: {error}")
                last_problem = str(error)
                if not isinstance(error, ServerError):  # Another Cockpit may have it open for now.
                    followed.has_news = True
                    await asyncio.sleep(POLL_SECONDS)

    async def _print_news(self, id: str, followed: _Followed) -> None:
        driver = await self._open_thread(id)
        view = RunView(self._nodes)
        label = f"[{one_line(id)[-_LENGTH_OF_LABEL:]}] "
        is_json = self._output.json
        out = _Labelled(label, sys.stderr if is_json else stdout())
        printer = Printer(view, out, _Labelled(label, sys.stderr), speech=not is_json)
        printed_before = followed.printed_seq

        def print_if_new(event: Event) -> None:
            printer.muted = event.seq <= printed_before
            if not printer.muted:
                if followed.printed_seq == printed_before:
                    out.write(f"thread {one_line(id)} of {one_line(driver.about.root)}\n")
                followed.printed_seq = event.seq
            printer(event)

        try:
            await driver.open(print_if_new)
            await driver.wait()
        finally:
            await driver.close()
            if followed.printed_seq > printed_before:
                printer.summarise()
            if is_json:
                followed.report = report(
                    view, driver.about, with_requests=self._output.with_requests
                )


class _Labelled(io.StringIO):
    """This writes only whole lines, each after a label, so that threads do not shred each other."""

    def __init__(self, label: str, out: TextIO) -> None:
        super().__init__()
        self._label = label
        self._out = out
        self._pieces: list[str] = []

    def write(self, text: str) -> int:
        *line_ends, rest = text.split("\n")
        for end in line_ends:
            print(self._label, *self._pieces, end, sep="", file=self._out, flush=True)
            self._pieces.clear()
        self._pieces.append(rest)
        return len(text)
