"""Usage: python -m benchmarks.run [engine] [screen] [terminal] [replay] [workers].

Prints the table of docs/performance.md.
"""

import json
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

ENVS = Path(".cache/envs")
SETTINGS = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")} | {
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "NO_GCE_CHECK": "true",
    "OTEL_SDK_DISABLED": "true",
}


def once(case):
    """A case is a module with its arguments, after any settings as NAME=VALUE."""
    settings = dict(word.split("=") for word in case.split() if "=" in word)
    module, *arguments = (word for word in case.split() if "=" not in word)
    peer = ENVS / module.removeprefix("engine_")
    python = peer / "bin" / "python" if peer.exists() else sys.executable
    with tempfile.TemporaryDirectory() as home:
        done = subprocess.run(
            [python, "-m", f"benchmarks.{module}", *arguments],
            env=SETTINGS | settings | {"COCKPIT_HOME": home},
            capture_output=True,
            text=True,
        )
    if done.returncode:
        sys.exit(f"{case} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def medians(*cases, rounds=5):
    """Cases that are compared take turns, so that a slow minute slows them alike."""
    runs = zip(*([once(case) for case in cases] for _ in range(rounds)), strict=True)
    return [{key: median(run[key] for run in each) for key in each[0]} for each in runs]


def figure(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def row(work, ours, theirs, against, unit, at_most=None):
    ratio = ours / theirs

    def worded(ratio):
        return f"{ratio:.2f}x" if ratio > 0.5 else f"1/{figure(1 / ratio)}"

    verdict = f"{worded(at_most)}, {'met' if ratio <= at_most else '**missed**'}" if at_most else ""
    cells = work, f"{figure(ours)} {unit}", f"{against}: {figure(theirs)} {unit}", worded(ratio)
    print(f"| {' | '.join(cells)} | {verdict} |", flush=True)


def engine():
    cost = "us_per_token"
    unit = "µs"
    ours, deep, nested, wide, graph, queue = medians(
        "engine_cockpit 100 1",
        "engine_cockpit 100 8",
        "NESTED_BRANCHES=1 engine_cockpit 100 8",
        "engine_cockpit 1000 1",
        "engine_langgraph 100 1",
        "engine_queue 100 1",
        rounds=9,
    )
    adk, deep_graph, wide_graph = medians(
        "engine_adk 100 1", "engine_langgraph 100 8", "engine_langgraph 1000 1", rounds=3
    )
    work = "Engine, 100 children: a token"
    row(work, ours[cost], graph[cost], "LangGraph", unit, 1 / 5)
    row(work, ours[cost], adk[cost], "ADK", unit)
    row(work, ours[cost], queue[cost], "A bare queue", unit)
    row("At depth 8, as sequences", deep[cost], ours[cost], "Depth 1", unit, 1.2)
    row("At depth 8, each level a child", nested[cost], ours[cost], "Depth 1", unit, 1.2)
    row("At depth 8, each level a child", nested[cost], deep_graph[cost], "LangGraph", unit)
    row("With 1,000 children", wide[cost], ours[cost], "100 children", unit, 1.3)
    row(
        "With 1,000 children: memory",
        wide["rss_mb"],
        wide_graph["rss_mb"],
        "LangGraph",
        "MB",
        1 / 3,
    )
    (turns,) = medians("turns")
    row("Turn 200, with 399 messages", turns["late_ms"], turns["early_ms"], "Turn 10", "ms")
    row("Turn 200: journal", turns["late_bytes"], turns["early_bytes"], "Turn 10", "B")


def screen():
    short, long, longest = medians(*(f"screen_cockpit transcript {n}" for n in (200, 2000, 50000)))
    stock = once("screen_stock transcript 2000")
    work = "Streaming after {} messages: longest stall"
    stall = "stall_ms"
    row(work.format("2,000"), long[stall], stock[stall], "Stock Markdown", "ms", 1 / 100)
    row(work.format("50,000"), longest[stall], short[stall], "200 messages", "ms", 2)
    few, many, tree, small, large = (
        each["frame_ms"]
        for each in medians(
            *("screen_cockpit tree 100", "screen_cockpit tree 1000", "screen_stock tree 1000"),
            *("screen_cockpit code 100", "screen_cockpit code 1000"),
            rounds=3,
        )
    )
    row("1,000 running children: a frame", many, few, "100 children", "ms", 1.5)
    row("1,000 running children: a frame", many, tree, "Stock Tree", "ms")
    row("A code block at 1,000 lines: a frame", large, small, "100 lines", "ms", 2)


def terminal():
    idle, busy = medians("terminal keys 0", "terminal keys 100", rounds=3)
    work = "Key to paint, 100 children streaming"
    row(f"{work}: p99", busy["p99_ms"], idle["p99_ms"], "Idle", "ms", 3)
    row(f"{work}: median", busy["p50_ms"], idle["p50_ms"], "Idle", "ms")
    ours, empty = medians("terminal start cockpit", "terminal start empty", rounds=9)
    row(
        "`cockpit demo` to its first frame",
        ours["seconds"],
        empty["seconds"],
        "An empty app",
        "s",
        3,
    )


def replay():
    with tempfile.TemporaryDirectory() as folder:
        for megabytes in (10, 100):
            once(f"replay make {folder}/{megabytes} {megabytes}")
        once(f"replay make {folder}/padded 10 {9 * 10**7}")
        small, large, parsed, padded = medians(
            *(f"replay cockpit {folder}/10", f"replay cockpit {folder}/100"),
            *(f"replay json {folder}/100", f"replay cockpit {folder}/padded"),
            rounds=9,
        )
    row("Replay of 100 MB", large["seconds"], parsed["seconds"], "`json.loads`", "s", 3)
    row("Replay of 100 MB", large["seconds"], small["seconds"], "10 MB", "s", 12)
    row("Replay of 100 MB: memory", large["rss_mb"], small["rss_mb"], "10 MB", "MB")
    row("The 10 MB, padded to 100: memory", padded["rss_mb"], small["rss_mb"], "10 MB", "MB")


def workers():
    one, four, few, many, takeover = medians(
        *("workers tools 1", "workers tools 4", "workers tokens 10", "workers tokens 50"),
        "workers takeover 2",
        rounds=3,
    )
    row("64 blocking calls, 4 workers", four["seconds"], one["seconds"], "1 worker", "s", 1 / 3)
    for count, each in ((10, few), (50, many)):
        work = f"Token to screen, {count} children (p95 {figure(each['p95_ms'])} ms): median"
        row(work, each["p50_ms"], 250, "The aim", "ms", 1)
    row("SIGKILL to takeover", takeover["seconds"], 15, "The promise", "s", 1)
    cost = "{commits:.0f} commits, {log_kb:.0f} kB of log, {cpu_ms:.0f} ms of CPU".format(**many)
    print(f"| PostgreSQL, for each of 50 children | {cost} | | | |")


GROUPS = {group.__name__: group for group in (engine, screen, terminal, replay, workers)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(GROUPS):
        sys.exit(f"There is no benchmark {unknown.pop()!r}. Choose from: {', '.join(GROUPS)}")
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, {platform.machine()}\n")
    print("| Work | Cockpit | Beside | Ratio | Target |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or GROUPS:
        GROUPS[name]()
