"""A long LangGraph stream. Usage: make FILE MEGABYTES [PADDING] | json FILE | cockpit FILE"""

import json
import os
import re
import sys
import time
from contextlib import redirect_stdout, suppress
from pathlib import Path

from benchmarks.measure import expect, finish

RECORDING = Path(__file__).parent / "task-parallel.sse"
_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{8}(?=-[0-9a-f]{4}-)|(?<=\"call_)")


def make(path, megabytes, padding=0):
    """The recording again and again, with fresh ids, as the runs of one thread.

    Padding adds so many bytes to the chunks' metadata, which no view keeps.
    """
    text = RECORDING.read_bytes().decode()
    runs = int(megabytes) * 10**6 // len(text)
    key = '"ls_integration":'
    if extra := int(padding) // runs // text.count(key):
        text = text.replace(key, f'"padding":"{"x" * extra}",{key}')
    with Path(path).open("wb") as file:
        for run in range(runs):
            file.write(_ID.sub(lambda m, n=run: f"{int(m[0] or '0', 16) ^ n:08x}", text).encode())
    finish(runs=runs)


def parse(path):
    start = time.process_time()
    with Path(path).open("rb") as file:
        for line in file:
            if line.startswith(b"data:"):
                json.loads(line[5:])
    finish(seconds=time.process_time() - start)


def replay(path):
    from agent_cockpit.cli.main import main

    printed = Path(os.environ["COCKPIT_HOME"]) / "printed"
    sys.argv[1:] = ["replay", path, "--headless"]
    start = time.process_time()
    with printed.open("w") as out, redirect_stdout(out), suppress(SystemExit):
        main()
    seconds = time.process_time() - start
    with Path(path).open("rb") as file:
        runs = sum(line.startswith(b"event: metadata") for line in file)
    summary = printed.read_text().splitlines()[-1]
    expect("children", re.search(r"children: (\d+) complete", summary)[1], str(3 * runs))
    finish(seconds=seconds, printed_mb=printed.stat().st_size / 1e6)


if __name__ == "__main__":
    {"make": make, "json": parse, "cockpit": replay}[sys.argv[1]](*sys.argv[2:])
