"""A real PostgreSQL and real workers, on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psycopg

from tests.support import COCKPIT, free_port

PASSWORD = "correct-horse-battery"


class Postgres:
    def __init__(self, fsync="on"):
        self._fsync = fsync
        self._programs = Path(os.environ["COCKPIT_TEST_POSTGRES"])
        self._port = free_port()
        self._folder = Path(tempfile.mkdtemp())
        self._numbers = count()
        # It refuses to run as root.
        self._user = {"user": "nobody"} if os.getuid() == 0 else {}

    def __enter__(self):
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._folder, **self._user)
        options = "-D", "data", "-U", "cockpit", "-A", "scram-sha-256", "--pwfile", "password"
        assert self._spawn("initdb", *options, "-E", "UTF8", "--no-sync").wait() == 0
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        self.process = self._spawn(
            "postgres",
            "-D",
            "data",
            "-p",
            str(self._port),
            "-h",
            "127.0.0.1",
            "-k",
            "",
            "-N",
            "200",
            f"--fsync={self._fsync}",
        )
        while True:
            with suppress(psycopg.OperationalError):
                return psycopg.connect(self.url("postgres")).close()
            assert self.process.poll() is None, "PostgreSQL did not start."
            time.sleep(0.05)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def url(self, database):
        return f"postgresql://cockpit:{PASSWORD}@127.0.0.1:{self._port}/{database}"

    def new_database(self):
        name = f"test{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as db:
            db.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def dump(self, url, tables="(cockpit|dbos).*"):
        command = [self._programs / "pg_dump", "--data-only", "--table", tables, url]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def _spawn(self, program, *arguments):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = [self._programs / program, *arguments]
        return subprocess.Popen(command, cwd=self._folder, **quiet, **self._user)


@contextmanager
def workers(url, *names, team="team.yaml"):
    """By name, once each is ready. What they log is in NAME.log."""
    started = {}
    try:
        for name in names:
            with Path(f"{name}.log").open("a") as log:
                started[name] = subprocess.Popen(
                    [*COCKPIT, "worker", team, "--workers", url, "--name", name],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=os.environ | {"WORKER": name},
                )
        for name, process in started.items():
            assert process.stdout.readline() == b"ready\n", Path(f"{name}.log").read_text()
        yield started
    finally:
        for process in started.values():
            process.kill()
            process.communicate()


def conductor(url):
    """The name of the worker that conducts the one run."""
    with psycopg.connect(url) as db:
        return db.execute(
            "SELECT w.name FROM dbos.workflow_status s JOIN cockpit.workers w "
            "ON w.id = s.executor_id WHERE s.name = 'cockpit_conduct' AND s.status = 'PENDING'"
        ).fetchone()[0]
