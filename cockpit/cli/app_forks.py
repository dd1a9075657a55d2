"""What the app needs of the command to fork its thread, and to read a fork's origin."""

import shlex
from contextlib import closing
from dataclasses import replace

import click

from agent_cockpit.cli.attach import parse_headers
from agent_cockpit.cli.fork import attached_thread, open_fork
from agent_cockpit.cli.options import open_journal, say
from agent_cockpit.cli.replay import recording, saved_thread
from agent_cockpit.core.driver import Driver
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.sources.files.driver import FileDriver
from agent_cockpit.core.store.fork import Change, Fork
from agent_cockpit.core.store.journal import ORIGIN, Thread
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

        source = self._source()
        if attached := attached_thread(source, self._workers):
            return await self._open_attached(attached, change)
        fork = open_fork(source, [change], workers=self._workers, turns=turns)
        if isinstance(fork.driver, TeamDriver):
            fork.driver.owns_process = True
        return fork

    async def _open_attached(self, thread: Thread, change: Change) -> Fork:
        """It never goes through later turns."""
        from agent_cockpit.cli.fork_attached import open_attached_fork
        from agent_cockpit.core.sources.live.driver import ServerDriver
        from agent_cockpit.core.sources.live.options import RunOptions

        options = RunOptions()
        if isinstance(self._driver, ServerDriver):
            options = replace(self._driver.client.options, state=None)
        headers = parse_headers(self._flags.get("header", ()))
        return await open_attached_fork(
            thread, [change], name=None, headers=headers, options=options
        )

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
