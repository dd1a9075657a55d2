"""Real workers on a real PostgreSQL. Usage: tools WORKERS | tokens CHILDREN | takeover 2"""

import asyncio
import os
import sys
import time
from contextlib import chdir, suppress
from functools import partial
from statistics import median, quantiles

import psutil
import psycopg

from agent_cockpit.core.events import Delta, RunStarted
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.workers.driver import WorkersDriver
from benchmarks import workers_team
from benchmarks.measure import TOKENS, expect, finish
from benchmarks.screen_cockpit import Measured
from benchmarks.screen_rig import SIZE
from tests.workers.cluster import Postgres, conductor, workers

CALLS = 64


async def tools(url, *_):
    driver = WorkersDriver(url, workers_team.blockers, None)
    view = RunView()
    await driver.open(view.apply)
    start = time.monotonic()
    await driver.send(str(CALLS))
    seconds = time.monotonic() - start
    await driver.close()
    expect("children", view.children.counts["complete"], CALLS)
    finish(seconds=seconds)


def written(url, postgres):
    """Transactions that wrote, bytes of log, and CPU seconds, since the server began."""
    with psycopg.connect(url) as db:
        query = "SELECT pg_current_xact_id()::text::bigint, pg_current_wal_insert_lsn() - '0/0'"
        commits, log = db.execute(query).fetchone()
    server = psutil.Process(postgres.process.pid)
    times = []
    for each in (*server.children(), server):
        # The time of one that has just ended is counted with the server's.
        with suppress(psutil.NoSuchProcess):
            times.append(sum(each.cpu_times()[:4]))
    return commits, float(log), sum(times)


async def tokens(url, postgres, processes, children):
    made = []
    delays = []

    class Timing(Measured):
        def take_event(self, event):
            super().take_event(event)
            if type(event) is Delta:
                made.extend(map(float, event.text.split()))

        def paint(self):
            super().paint()
            self.painted = len(made)

        def on_frame(self):
            delays.extend(time.time() - each for each in made[len(delays) : self.painted])

    driver = WorkersDriver(url, workers_team.talkers, None)
    before = written(url, postgres)
    app = Timing(driver, RunView(), partial(driver.send, str(children)))
    app.painted = 0
    async with app.run_test(size=SIZE):
        await app.workers.wait_for_complete()
        await asyncio.sleep(1)
    await driver.close()
    expect("tokens drawn", len(delays), children * TOKENS)
    after = written(url, postgres)
    commits, log, cpu = ((b - a) / children for a, b in zip(before, after, strict=True))
    p50 = median(delays) * 1000
    p95 = quantiles(delays, n=20)[-1] * 1000
    finish(p50_ms=p50, p95_ms=p95, commits=commits, log_kb=log / 1000, cpu_ms=cpu * 1000)


async def takeover(url, postgres, processes, _):
    driver = WorkersDriver(url, workers_team.talkers, None)
    view = RunView()
    times = []

    def sink(event):
        view.apply(event)
        if type(event) is Delta and not times:
            processes[conductor(url)].kill()
            times.append(time.monotonic())
        elif type(event) is RunStarted and event.taken_over_by:
            times.append(time.monotonic())

    await driver.open(sink)
    await driver.send("10")
    await driver.close()
    expect("children", view.children.counts["complete"], 10)
    finish(seconds=times[1] - times[0])


case = sys.argv[1]
size = int(sys.argv[2])
team = f"{workers_team.__file__}:{'blockers' if case == 'tools' else 'talkers'}"
os.environ["PYTHONPATH"] = os.getcwd()  # noqa: PTH109
with Postgres() as postgres, chdir(os.environ["COCKPIT_HOME"]):
    url = postgres.new_database()
    with workers(url, *"abcd"[: size if case == "tools" else 2], team=team) as processes:
        time.sleep(1.5)  # DBOS finds its new queues within a second.
        run = {"tools": tools, "tokens": tokens, "takeover": takeover}[case]
        asyncio.run(run(url, postgres, processes, size))
