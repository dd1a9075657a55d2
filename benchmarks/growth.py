"""One kind of work at one size. Usage: WORK SIZE time|memory

Each kind prepares its input, which is not measured, and gives the work to measure.
"""

import asyncio
import json
import os
import sys
import time
import tracemalloc
from itertools import count
from pathlib import Path

from agent_cockpit import Agent, Limits, Map, Python, Sequence, Team, fork, run
from agent_cockpit.cli.replay import recording
from agent_cockpit.core.analysis.diff.comparison import compare
from agent_cockpit.core.analysis.findings.review import findings_of
from agent_cockpit.core.analysis.report import report
from agent_cockpit.core.models.base import ModelReply
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.process import tune_process
from benchmarks import streams
from benchmarks.measure import expect, finish

HOME = Path(os.environ["COCKPIT_HOME"])
_numbers = count()


class Answering:
    name = "scripted"

    def __init__(self, answer="Done."):
        self.calls = 0
        self._answer = answer

    async def reply(self, request, listener):
        self.calls += 1
        return ModelReply(self._answer)

    async def close(self):
        pass


async def view_of(source):
    view = RunView()
    driver = recording((str(source),), None)
    await driver.open(view.apply)
    await driver.close()
    return view, driver.about


def recorded(frames):
    path = HOME / f"recording{next(_numbers)}"
    path.write_text("".join(frames))
    return path


def reading(frames_of, count_in):
    """Read a recording, and write its report without requests."""

    async def prepare(size):
        path = recorded(frames_of(size))

        async def work():
            view, about = await view_of(path)
            json.dumps(report(view, about, with_requests=False))
            expect("parts", count_in(view), size)

        return work

    return prepare


def children_in(view):
    return view.children.counts["complete"]


def results_in(view):
    return sum(entry.role == "tool" for entry in view.parent.transcript.by_id.values())


def rows_done_in(view):
    return sum(row["done"] for row in view.parent.state["rows"])


def mapping_team(size):
    def items():
        return [f"item {number}" for number in range(size)]

    each = Map("each", Agent("worker", "Study {item}."), over="items")
    root = Sequence("root", [Python("items", items, output="items"), each])
    return Team(root, limits=Limits(children=size))


async def mapped(size, answer="Done."):
    model = Answering(answer)
    result = await run(mapping_team(size), "go", model=model, requests=False)
    expect("model calls", model.calls, size)
    return result


async def a_map(size):
    return lambda: mapped(size)


async def findings(size):
    view, _ = await view_of((await mapped(size, answer=""))["thread"])

    async def work():
        expect("runs with findings", bool(findings_of(view)), True)

    return work


async def a_fork(size):
    origin = await mapped(size)
    reply = origin["children"][0]["messages"][-1]["id"]

    async def work():
        model = Answering()
        await fork(mapping_team(size), origin["thread"], redo=[reply], model=model)
        expect("model calls", model.calls, 1)

    return work


async def diff(size):
    one = await mapped(size)
    other = await mapped(size, answer="Done otherwise.")

    async def work():
        first, _ = await view_of(one["thread"])
        second, _ = await view_of(other["thread"])
        expect("comparisons with differences", bool(compare(first, second).differences), True)

    return work


KINDS = {
    "langgraph": reading(streams.langgraph_twins, children_in),
    "adk": reading(streams.adk_fan_out, children_in),
    "ag_ui": reading(streams.ag_ui_patches, rows_done_in),
    "cloudflare": reading(streams.cloudflare_calls, results_in),
    "otel": reading(streams.otel_fan_out, children_in),
    "map": a_map,
    "findings": findings,
    "fork": a_fork,
    "diff": diff,
}


def stored_bytes():
    return sum(path.stat().st_size for path in HOME.rglob("*") if path.is_file())


async def main(kind, size, measured):
    tune_process()
    warm_up = await KINDS[kind](3)
    await warm_up()
    work = await KINDS[kind](int(size))
    stored = stored_bytes()
    if measured == "memory":
        tracemalloc.start()
    start = time.process_time()
    await work()
    finish(
        ms=(time.process_time() - start) * 1000,
        memory_mb=tracemalloc.get_traced_memory()[1] / 1e6,
        disk_kb=(stored_bytes() - stored) / 1000,
    )


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
