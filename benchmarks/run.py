"""Usage: python -m benchmarks.run [GROUP]....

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

from benchmarks.http_server import serving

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
    is_peer = peer.exists() and arguments[0] != "cockpit"
    python = peer / "bin" / "python" if is_peer else sys.executable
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


def medians(*cases, rounds=3):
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


def http():
    peers = {"langgraph": "LangGraph", "openai_agents": "OpenAI Agents SDK"}
    peers |= {"pydantic_ai": "pydantic-ai", "sockets": "A bare socket reader"}
    with serving() as server:
        urls = f"{server.url(3)} {server.url(200)}"
        results = medians(*(f"http_peers {name} 12 {urls}" for name in ("cockpit", *peers)))
    ours, *theirs = (each["us_per_token"] for each in results)
    for (name, label), cost in zip(peers.items(), theirs, strict=True):
        target = None if name == "sockets" else 1 / 5
        row("Over HTTP, 12 children: a token", ours, cost, label, "µs", target)
    wall = once("terminal wall 100")
    work = "100 children over HTTP, with the wall open"
    row(f"{work}: CPU", wall["percent"], 100, "One core", "%", 1)
    print(
        f"| {work}: the last token to the run's end on screen | {wall['behind_ms']:.0f} ms | | | |"
    )
    attached = once("attach")
    work = "Attached to LangGraph: a token"
    row(work, attached["our_us"], attached["server_us"], "The server", "µs", 1 / 5)


def growth():
    kinds = {
        "langgraph": "LangGraph, 1,000 twins",
        "adk": "ADK, 1,000 arms",
        "ag_ui": "AG-UI, 1,000 state patches",
        "cloudflare": "Cloudflare, 1,000 tool calls",
        "otel": "OpenTelemetry, 1,000 agents",
        "map": "A map of 1,000",
        "findings": "Findings of 1,000 children",
        "fork": "A fork of 1,000 children",
        "diff": "A diff of two runs of 1,000",
    }
    for kind, work in kinds.items():
        small, large = medians(f"growth {kind} 100 time", f"growth {kind} 1000 time")
        row(work, large["ms"], small["ms"], "100", "ms", 12)
        if kind in ("map", "fork"):
            row(f"{work}: disk", large["disk_kb"], small["disk_kb"], "100", "kB", 12)
        small, large = medians(f"growth {kind} 100 memory", f"growth {kind} 1000 memory", rounds=1)
        row(f"{work}: memory", large["memory_mb"], small["memory_mb"], "100", "MB", 12)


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
        rounds=5,
    )
    adk, deep_graph, wide_graph = medians(
        "engine_adk 100 1", "engine_langgraph 100 8", "engine_langgraph 1000 1", rounds=1
    )
    work = "Engine, 100 children: a token"
    row(work, ours[cost], graph[cost], "LangGraph", unit, 1 / 10)
    row(work, ours[cost], adk[cost], "ADK", unit)
    row(work, ours[cost], queue[cost], "A bare queue", unit)
    row("At depth 8, as sequences", deep[cost], ours[cost], "Depth 1", unit, 1.2)
    row("At depth 8, each level a child", nested[cost], ours[cost], "Depth 1", unit, 2)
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
    (turns,) = medians("turns", rounds=1)
    row("Turn 200, with 399 messages", turns["late_ms"], turns["early_ms"], "Turn 10", "ms")
    row("Turn 200: journal", turns["late_bytes"], turns["early_bytes"], "Turn 10", "B")
    turns = once("api_turns")
    row("Turn 300 through `run()`", turns["late_ms"], turns["early_ms"], "Turn 5", "ms", 2)


def markdown():
    ours, stock = medians(
        "screen_cockpit transcript 2000", "screen_stock transcript 2000", rounds=1
    )
    work = "Streaming after 2,000 messages: longest stall"
    row(work, ours["stall_ms"], stock["stall_ms"], "Stock Markdown", "ms", 1 / 100)


def screen():
    short, long = medians(*(f"screen_cockpit transcript {n}" for n in (200, 50000)), rounds=1)
    work = "Streaming after 50,000 messages: longest stall"
    row(work, long["stall_ms"], short["stall_ms"], "200 messages", "ms", 2)
    few, many, tree, small, large = (
        each["frame_ms"]
        for each in medians(
            *("screen_cockpit tree 100", "screen_cockpit tree 1000", "screen_stock tree 1000"),
            *("screen_cockpit code 100", "screen_cockpit code 1000"),
            rounds=1,
        )
    )
    row("1,000 running children: a frame", many, few, "100 children", "ms", 1.5)
    row("1,000 running children: a frame", many, tree, "Stock Tree", "ms")
    row("A code block at 1,000 lines: a frame", large, small, "100 lines", "ms", 2)


def terminal():
    idle, busy = medians("terminal keys 0", "terminal keys 100", rounds=1)
    work = "Key to paint, 100 children streaming"
    row(f"{work}: p99", busy["p99_ms"], idle["p99_ms"], "Idle", "ms", 3)
    row(f"{work}: median", busy["p50_ms"], idle["p50_ms"], "Idle", "ms")
    ours, empty = medians("terminal start cockpit", "terminal start empty", rounds=5)
    row(
        "`cockpit demo` to its first frame",
        ours["seconds"],
        empty["seconds"],
        "An empty app",
        "s",
        2,
    )


def replay():
    with tempfile.TemporaryDirectory() as folder:
        for megabytes in (10, 100):
            once(f"replay make {folder}/{megabytes} {megabytes}")
        once(f"replay make {folder}/padded 10 {9 * 10**7}")
        small, large, parsed, padded = medians(
            *(f"replay cockpit {folder}/10", f"replay cockpit {folder}/100"),
            *(f"replay json {folder}/100", f"replay cockpit {folder}/padded"),
        )
    row("Replay of 100 MB", large["seconds"], parsed["seconds"], "`json.loads`", "s", 2.5)
    row("Replay of 100 MB", large["seconds"], small["seconds"], "10 MB", "s", 12)
    row("Replay of 100 MB: memory", large["rss_mb"], small["rss_mb"], "10 MB", "MB")
    row("The 10 MB, padded to 100: memory", padded["rss_mb"], small["rss_mb"], "10 MB", "MB")


def workers():
    one, four, few, many, takeover = medians(
        *("workers tools 1", "workers tools 4", "workers tokens 10", "workers tokens 50"),
        "workers takeover 2",
        rounds=1,
    )
    row("64 blocking calls, 4 workers", four["seconds"], one["seconds"], "1 worker", "s", 1 / 3)
    for count, each in ((10, few), (50, many)):
        work = f"Token to screen, {count} children (p95 {figure(each['p95_ms'])} ms): median"
        row(work, each["p50_ms"], 250, "The aim", "ms", 1)
    row("SIGKILL to takeover", takeover["seconds"], 15, "The promise", "s", 1)
    cost = "{commits:.0f} commits, {log_kb:.0f} kB of log, {cpu_ms:.0f} ms of CPU".format(**many)
    print(f"| PostgreSQL, for each of 50 children | {cost} | | | |")


_USUAL = (http, engine, growth, screen, terminal, replay, workers)
GROUPS = {group.__name__: group for group in (*_USUAL, markdown)}
"""`markdown` runs only when it is named, as Textual's own widget takes minutes to load."""

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(GROUPS):
        sys.exit(f"There is no benchmark {unknown.pop()!r}. Choose from: {', '.join(GROUPS)}")
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, {platform.machine()}\n")
    print("| Work | Cockpit | Beside | Ratio | Target |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or [group.__name__ for group in _USUAL]:
        GROUPS[name]()
