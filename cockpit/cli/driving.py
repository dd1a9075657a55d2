"""Shows a team's run, here or on workers, and says how to go on with it."""

import shlex
import sys
from typing import TYPE_CHECKING, NoReturn

from agent_cockpit.cli.answers import ways_to_answer
from agent_cockpit.cli.options import require_workers, say
from agent_cockpit.cli.present import Output, present, show
from agent_cockpit.cli.teams import load
from agent_cockpit.core.driver import Opening
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.process import run_to_end

if TYPE_CHECKING:
    from agent_cockpit.core.engine.driver import TeamDriver
    from agent_cockpit.core.workers.driver import WorkersDriver


def drive(
    driver: "TeamDriver",
    view: RunView,
    output: Output,
    opening: Opening | None,
    invitation: str | None = None,
) -> NoReturn:
    driver.owns_process = True
    status = present(driver, view, output, opening, invitation)
    thread = shlex.quote(driver.about.thread)
    if view.pending:
        say(f"Answer with: cockpit resume {thread} {ways_to_answer(view.pending)}")
    elif status:
        say(f"Go on with: cockpit resume {thread}")
    elif view.outcome:
        say(f"See it again with: cockpit replay {thread}")
    sys.exit(status)


def connect_to_workers(
    url: str, team: str | None, thread: str | None, *, names_model: bool, must_exist: bool
) -> "WorkersDriver":
    require_workers()
    from agent_cockpit.core.workers.driver import WorkersDriver

    loaded = load(team) if team else None
    driver = WorkersDriver(url, loaded, thread, must_exist=must_exist)
    if names_model:
        ignored = "--model and --base-url are for 'cockpit worker'"
        say(f"note: {ignored}. These workers use: {driver.about.model}")
    return driver


def watch_on_workers(
    driver: "WorkersDriver",
    view: RunView,
    output: Output,
    opening: Opening | None,
    *,
    prints_past: bool = False,
) -> NoReturn:
    status = run_to_end(show(driver, view, output, opening, prints_past=prints_past))
    again = shlex.join(
        ["cockpit", "resume", driver.about.thread, "--workers", driver.database.shown]
    )
    if view.pending:
        say(f"Answer with: {again} {ways_to_answer(view.pending)}")
    elif view.running:
        say(f"The run goes on. Watch it with: {again}")
    elif status:
        say(f"Go on with: {again}")
    elif view.outcome:
        say(f"See it again with: {again}")
    if view.running and not output.is_app:
        sys.exit(1)  # A script must not take a run that is still going for a success.
    sys.exit(status)
