"""Starts one real server on loopback, with the apps of many seeds."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.generated.apps.draft import app_name
from tests.support import free_port

_ROOT = Path(__file__).parents[2]
_ENVS = _ROOT / ".cache" / "envs"
_NO_TELEMETRY = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "NO_GCE_CHECK": "true",
}
_IMPORTS = """\
from tests.generated.apps.compose import compose
from tests.generated.apps.{module} import {kit} as Kit
"""


@contextmanager
def serving(source, seeds, folder):
    """Gives the server's URL. Each app keeps its plan and its log in a folder of its name."""
    for seed in seeds:
        (folder / app_name(seed)).mkdir()
    port = free_port()
    command = _COMMANDS[source](source, seeds, folder, str(port))
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "PYTHONPATH": str(_ROOT)}
    output = folder / "server.log"
    with output.open("w") as file:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment | _NO_TELEMETRY,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    url = f"http://127.0.0.1:{port}"
    try:
        while not _answers(url):
            assert process.poll() is None, output.read_text()[-3000:]
            time.sleep(0.2)
        yield url
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _answers(url):
    try:
        httpx.get(f"{url}/ok", trust_env=False)
    except httpx.HTTPError:
        return False
    return True


def _composing(source, seed, folder):
    return f"compose(Kit, {source!r}, {seed}, {str(folder / app_name(seed))!r})"


def _langgraph(source, seeds, folder, port):
    lines = [f"{app_name(seed)} = {_composing(source, seed, folder)}\n" for seed in seeds]
    imports = _IMPORTS.format(module="langgraph_kit", kit="LangGraphKit")
    (folder / "served.py").write_text(imports + "".join(lines))
    graphs = {app_name(seed): f"served:{app_name(seed)}" for seed in seeds}
    (folder / "langgraph.json").write_text(json.dumps({"dependencies": ["."], "graphs": graphs}))
    program = _ENVS / "langgraph" / "bin" / "langgraph"
    flags = ["--no-browser", "--no-reload", "--allow-blocking"]
    return [program, "dev", *flags, "--host", "127.0.0.1", "--port", port]


def _ag_ui(source, seeds, folder, port):
    python = _ENVS / "ag_ui" / "bin" / "python"
    return [python, "-m", "tests.generated.apps.serve_ag_ui", port, *map(str, seeds)]


def _adk(source, seeds, folder, port):
    (folder / ".adk").mkdir()
    (folder / ".adk" / "config.json").write_text('{"telemetry": false}')
    imports = _IMPORTS.format(module="adk_kit", kit="AdkKit")
    for seed in seeds:
        package = folder / "agents" / app_name(seed)
        package.mkdir(parents=True)
        (package / "agent.py").write_text(f"{imports}app = {_composing(source, seed, folder)}\n")
    program = _ENVS / "adk" / "bin" / "adk"
    server = "web" if source == "adk-web" else "api_server"
    storage = ["--session_service_uri", "memory://", "--artifact_service_uri", "memory://"]
    address = ["--host", "127.0.0.1", "--port", port]
    return [program, server, "--no-reload", *storage, *address, "agents"]


_COMMANDS = {"langgraph": _langgraph, "ag-ui": _ag_ui, "adk-web": _adk, "adk-api": _adk}
SERVED_SOURCES = tuple(_COMMANDS)
