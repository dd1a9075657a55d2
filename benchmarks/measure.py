"""What the cases share. It needs only the standard library, as the peers import it too."""

import asyncio
import gc
import json
import resource
import sys
import time
from pathlib import Path

TOKENS = 100


def finish(**figures):
    print(json.dumps(figures | {"rss_mb": peak_megabytes()}), file=sys.__stdout__, flush=True)


def peak_megabytes():
    # On Linux, ru_maxrss starts from the size of the process that forked this one.
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def expect(what, counted, wanted):
    if counted != wanted:
        sys.exit(f"Work was skipped: {counted} {what}, not {wanted}.")


def measure_fan_out(build, run):
    """Usage: CHILDREN DEPTH. `run` gives the tokens that it saw. Building and imports are free."""
    children, depth = map(int, sys.argv[1:])
    gc.set_threshold(10_000, 2, 100)  # As the cockpit command sets it, and so for the peers too.
    asyncio.run(run(build(1, 1)))
    team = build(children, depth)
    start = time.process_time()
    tokens = asyncio.run(run(team))
    seconds = time.process_time() - start
    expect("tokens", tokens, (children + 1) * TOKENS)
    finish(us_per_token=seconds / tokens * 1e6)
