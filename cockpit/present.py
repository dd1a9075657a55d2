"""Shows a driver in the app, as plain text or as the report, and gives the exit status."""

import asyncio
import json
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass

from agent_cockpit.core.driver import Driver
from agent_cockpit.core.events import Event
from agent_cockpit.core.view.report import report
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.headless import Printer

_EXIT_STATUS = {None: 0, "success": 0, "error": 1, "aborted": 1, "interrupted": 3}


@dataclass(frozen=True, slots=True)
class Output:
    headless: bool
    json: bool

    @property
    def is_app(self) -> bool:
        return not (self.headless or self.json) and sys.stdout.isatty() and sys.stdin.isatty()


def present(
    driver: Driver,
    view: RunView,
    output: Output,
    message: str | None = None,
    invitation: str = "Send a message",
) -> int:
    async def show() -> None:
        try:
            if output.is_app:
                await _in_app(driver, view, message, invitation)
            else:
                await _as_text(driver, view, message, output.json)
        finally:
            await driver.close()

    asyncio.run(show())
    return _EXIT_STATUS[view.outcome]


async def _in_app(driver: Driver, view: RunView, message: str | None, invitation: str) -> None:
    # Textual is slow to import, and headless commands do without it.
    from agent_cockpit.app import CockpitApp

    app = CockpitApp(driver, view, message, invitation=invitation)
    with _on_signals(app.exit):
        await app.run_async()
    if app.failure:
        raise app.failure
    if app.return_code:
        raise SystemExit(app.return_code)


async def _as_text(driver: Driver, view: RunView, message: str | None, as_json: bool) -> None:
    out = sys.stdout
    printer = Printer(view, sys.stderr if as_json else out, sys.stderr, speech=not as_json)

    def sink(event: Event) -> None:
        try:
            printer(event)
        except BrokenPipeError:
            printer.muted = True
            if message is None:
                raise
            if driver.refusal("stop") is None:
                driver.stop()

    # What a tool prints must not end up in the output.
    with redirect_stdout(sys.stderr):
        printer.muted = message is not None  # Earlier turns were printed in their time.
        await driver.open(sink)
        printer.muted = False
        if message is not None:
            with _on_signals(driver.stop):
                await driver.send(message)
    printer.summarise()
    if as_json:
        # ASCII, so that no escape or bidi control in it can reach a terminal.
        print(json.dumps(report(view, driver.about), indent=2), file=out, flush=True)


@contextmanager
def _on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """End in good order on Ctrl+C or SIGTERM, so that the journal says what happened."""
    loop, handled = asyncio.get_running_loop(), []
    with suppress(NotImplementedError):  # Windows has no such handlers.
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, stop)
            handled.append(number)
    try:
        yield
    finally:
        for number in handled:
            loop.remove_signal_handler(number)
