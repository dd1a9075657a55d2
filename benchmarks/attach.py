"""The CPU of `cockpit attach` beside that of a LangGraph server whose model never waits."""

import json
import os
import tempfile
import time
from contextlib import redirect_stdout, suppress
from pathlib import Path

import psutil

from agent_cockpit.cli.main import cockpit
from agent_cockpit.process import tune_process
from benchmarks.measure import expect, finish
from tests.servers.conftest import serving

TOKENS = 5000
GRAPH = Path(__file__).resolve().with_name("fast_graph.py")


class Folders:
    def mktemp(self, name):
        return Path(tempfile.mkdtemp(dir=os.environ["COCKPIT_HOME"]))


def server_seconds():
    return sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children(recursive=True))


def stream(url, tokens):
    printed = Path(os.environ["COCKPIT_HOME"]) / "printed"
    with printed.open("w") as out, redirect_stdout(out), suppress(SystemExit):
        cockpit(["attach", url, str(tokens), "--headless"])
    expect("tokens", printed.read_text().count("tok "), tokens)


def main():
    tune_process()
    config = Path(os.environ["COCKPIT_HOME"]) / "langgraph.json"
    config.write_text(json.dumps({"dependencies": ["."], "graphs": {"fast": f"{GRAPH}:graph"}}))
    command = "langgraph dev --no-browser --no-reload --host 127.0.0.1 --port {port} --config"
    with serving("langgraph", Folders(), f"{command} {config}", "/ok") as served:
        stream(served.url, 10)
        server_before = server_seconds()
        before = time.process_time()
        stream(served.url, TOKENS)
        ours = time.process_time() - before
        theirs = server_seconds() - server_before
    finish(our_us=ours / TOKENS * 1e6, server_us=theirs / TOKENS * 1e6)


if __name__ == "__main__":
    main()
