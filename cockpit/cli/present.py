"""Shows a driver in the app, as plain text or as the report, and gives the exit status."""

import asyncio
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from agent_cockpit.core.analysis.report import report
from agent_cockpit.core.driver import About, Driver, Opening
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.events import Event
from agent_cockpit.core.formats.json import Json, strict_json
from agent_cockpit.core.store.fork import Fork
from agent_cockpit.core.tasks import spawn
from agent_cockpit.core.view.guide import Guide
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.headless import Printer
from agent_cockpit.process import claim_stdout, on_signals, run_to_end, stdout, tune_for_text

_EXIT_STATUS = {None: 0, "success": 0, "error": 1, "aborted": 1, "interrupted": 3}


class AnotherThread(Exception):
    """The user has left the app for the picker."""


@dataclass(frozen=True, slots=True)
class Output:
    """This says how the user asked to see a run."""

    headless: bool
    json: bool
    screenshot: Path | None = None
    size: tuple[int, int] = (120, 36)
    with_requests: bool = True
    guide: Guide | None = None

    @property
    def is_app(self) -> bool:
        as_text = self.headless or self.json or self.screenshot
        return not as_text and stdout().isatty() and sys.stdin.isatty()


def present(
    driver: Driver,
    view: RunView,
    output: Output,
    opening: Opening | None = None,
    invitation: str | None = None,
) -> int:
    return run_to_end(show(driver, view, output, opening, invitation))


async def show(
    driver: Driver,
    view: RunView,
    output: Output,
    opening: Opening | None = None,
    invitation: str | None = None,
    *,
    prints_past: bool = False,
) -> int:
    """Unless `prints_past`, headless output leaves out the turns before the opening."""
    fork = None
    try:
        if output.is_app:
            fork = await _in_app(driver, view, opening, invitation, output.guide)
        else:
            await _as_text(driver, view, opening, output, prints_past or opening is None)
    finally:
        await driver.close()
    if fork:
        # The command would go on to speak of the thread that the user has left.
        raise SystemExit(await _show_forks(fork, view.transcript_nodes, output.guide))
    await save_screenshot(view, driver.about, output)
    return _EXIT_STATUS[view.outcome]


async def save_screenshot(view: RunView, about: About, output: Output) -> None:
    if output.screenshot:
        from agent_cockpit.app.screenshot import screenshot

        picture = await screenshot(view, about, output.size)
        try:
            output.screenshot.write_text(picture, encoding="utf-8")
        except OSError as error:
            raise InputError(
                f"Cannot write {output.screenshot}: {error.strerror}. Check the path."
            ) from error


async def _in_app(
    driver: Driver,
    view: RunView,
    opening: Opening | None,
    invitation: str | None,
    guide: Guide | None,
) -> Fork | None:
    """Gives the fork that the user has left the thread for, if they have."""
    # Textual is slow to import, and headless commands do without it.
    from agent_cockpit.app.app import CockpitApp
    from agent_cockpit.cli.app_forks import AppForks

    claim_stdout()  # A fork may load a team, and by then the app has the terminal.
    forks = AppForks(driver)
    app = CockpitApp(driver, view, opening, invitation=invitation, forks=forks, guide=guide)
    with on_signals(app.exit):
        await app.run_alone()
    if app.failure:
        raise app.failure
    if app.return_code:
        raise SystemExit(app.return_code)
    if app.wants_another_thread:
        raise AnotherThread
    return app.fork


async def _show_forks(first: Fork, nodes: Iterable[str], guide: Guide | None) -> int:
    """Show a fork, and any that is made of it in turn. Gives the exit status of the last."""
    from agent_cockpit.cli.app_forks import AppForks

    fork: Fork | None = first
    while fork:
        driver = fork.driver
        view = RunView(tuple(nodes))
        try:
            fork = await _in_app(driver, view, fork.opening, None, guide)
        finally:
            await driver.close()
        AppForks(driver).say_how_to_compare(view)
    return _EXIT_STATUS[view.outcome]


async def _as_text(
    driver: Driver, view: RunView, opening: Opening | None, output: Output, prints_past: bool
) -> None:
    as_json = output.json
    tune_for_text()
    out = stdout()
    printer = Printer(view, sys.stderr if as_json else out, sys.stderr, speech=not as_json)
    pipe = _Pipe(printer, out)

    printer.muted = not prints_past
    reading = spawn(driver.open(pipe.print, attended=False))
    pipe.on_break = reading.cancel
    # A pipe or a growing file is read until Ctrl+C, and what came is still reported.
    with on_signals(reading.cancel), suppress(asyncio.CancelledError):
        await reading

    printer.muted = False
    if opening is not None and not reading.cancelled():
        pipe.on_break = driver.leave
        with on_signals(driver.leave):
            await opening()
    if pipe.error:
        raise pipe.error

    printer.summarise()
    out.flush()
    if as_json:
        print_json(report(view, driver.about, with_requests=output.with_requests))


def print_json(value: Json) -> None:
    # ASCII, so that no escape or bidi control in it can reach a terminal.
    print(strict_json(value, indent=2), file=stdout(), flush=True)


class _Pipe:
    """Prints events, flushes once for a burst of them, and notices when the reader has gone."""

    def __init__(self, printer: Printer, out: TextIO) -> None:
        self.error: OSError | None = None
        self.on_break: Callable[[], object] | None = None
        self._printer = printer
        self._out = out
        self._loop = asyncio.get_running_loop()
        self._is_flush_due = False

    def print(self, event: Event) -> None:
        try:
            self._printer(event)
        except OSError as error:
            self._broke(error)
        if not self._is_flush_due:
            self._is_flush_due = True
            self._loop.call_soon(self._flush)

    def _flush(self) -> None:
        self._is_flush_due = False
        try:
            self._out.flush()
        except OSError as error:
            self._broke(error)

    def _broke(self, error: OSError) -> None:
        self.error = error
        self._printer.muted = True
        if self.on_break:
            self.on_break()
