"""What the app needs of the command to fork its thread, and to read a fork's origin."""

import shlex
from contextlib import closing

import click

from agent_cockpit.cli.fork import open_fork
from agent_cockpit.cli.options import open_journal, say
from agent_cockpit.cli.replay import recording, saved_thread
from agent_cockpit.core.driver import Driver
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.sources.files.driver import FileDriver
from agent_cockpit.core.store.fork import Change, Fork
from agent_cockpit.core.store.journal import ORIGIN
from agent_cockpit.core.view.run_view import RunView


class AppForks:
    """AppForks forks a driver's thread where the running command's flags say that it lives."""

    def __init__(self, driver: Driver) -> None:
        context = click.get_current_context(silent=True)
        self._flags = context.params if context else {}
        self._workers: str | None = self._flags.get("workers")
        self._driver = driver

    async def open(self, change: Change, turns: int | None = None) -> Fork:
        from agent_cockpit.core.engine.driver import TeamDriver

        fork = open_fork(self._source(), [change], workers=self._workers, turns=turns)
        if isinstance(fork.driver, TeamDriver):
            fork.driver.owns_process = True
        return fork

    async def origin(self, name: str, file: str | None) -> RunView:
        if file:
            driver = recording((file,), self._workers)
        else:
            self._require_origin(name)
            driver = saved_thread(open_journal(self._workers), name)
        view = RunView()
        try:
            await driver.open(view.apply)
        finally:
            await driver.close()
        return view

    def say_how_to_compare(self, view: RunView) -> None:
        thread = self._driver.about.thread
        command = shlex.join(["cockpit", "diff", view.fork.file or view.fork.origin or "", thread])
        if self._workers:
            command += " --workers URL"
        say(f"The fork is saved as {thread}. Compare it with: {command}")

    def _source(self) -> str:
        if not isinstance(self._driver, FileDriver):
            return self._driver.about.thread
        files = self._flags.get("sources", ())
        if self._driver.about.source != "cockpit" or len(files) != 1 or files[0] == "-":
            raise InputError("A recording cannot be run again. Fork a thread, or a team's export.")
        return str(files[0])

    def _require_origin(self, name: str) -> None:
        """Its name may have gone to another thread since."""
        with closing(open_journal(self._workers)) as journal:
            origin = journal.find(name)
            fork = journal.find(self._driver.about.thread)
        remembered = fork.settings.get(ORIGIN) if fork else None
        if origin is None or (remembered and remembered["uuid"] != origin.uuid):
            raise InputError(f"The origin, {name}, is not in the journal. It may be deleted.")
