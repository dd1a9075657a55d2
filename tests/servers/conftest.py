"""Starts each framework's real server on loopback, from the environment made for it."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx
import pytest

from tests.support import free_port

HERE = Path(__file__).parent
SCRIPTED = HERE / "scripted"
ENVS = HERE.parent.parent / ".cache" / "envs"
NO_TELEMETRY = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "NO_GCE_CHECK": "true",
    "OTEL_SDK_DISABLED": "true",
    "WRANGLER_SEND_METRICS": "false",
    "WRANGLER_SEND_ERROR_REPORTS": "false",
    "WRANGLER_HIDE_BANNER": "true",  # The banner looks for a newer version.
    "CLOUDFLARE_CF_FETCH_ENABLED": "false",
}


class Served(NamedTuple):
    url: str
    gate: Path
    """While this file exists, the research child stops in the middle of its reply."""
    agent: str = "lead"


def environment(folder):
    paths = {"HOME": str(folder), "GATE": str(folder / "gate"), "PYTHONPATH": str(SCRIPTED)}
    return {"PATH": os.environ["PATH"], "PYTHONDONTWRITEBYTECODE": "1"} | paths | NO_TELEMETRY


@contextmanager
def serving(name, factory, command, ready):
    folder = factory.mktemp(name)
    port = free_port()
    shutil.copytree(HERE / name, folder, dirs_exist_ok=True)
    (folder / ".adk").mkdir()
    (folder / ".adk" / "config.json").write_text('{"telemetry": false}')
    settings = environment(folder)
    programs = ENVS / name / "bin"
    if (ENVS / name / "node_modules").exists():
        (folder / "node_modules").symlink_to(ENVS / name / "node_modules")
        settings["PATH"] = f"{programs}:{settings['PATH']}"
    program, *arguments = command.format(port=port).split()
    url = f"http://127.0.0.1:{port}"
    log = folder / "server.log"
    with log.open("w") as out:
        process = subprocess.Popen(
            [programs / program, *arguments],
            cwd=folder,
            env=settings,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=out,
            start_new_session=True,
        )
    try:
        while not _answers(url + ready):
            assert process.poll() is None, log.read_text()
            time.sleep(0.2)
        yield Served(url, folder / "gate")
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _answers(url):
    with suppress(httpx.HTTPError):
        return httpx.get(url, trust_env=False).is_success
    return False


@pytest.fixture(scope="session")
def langgraph(tmp_path_factory):
    command = "langgraph dev --no-browser --no-reload --host 127.0.0.1 --port {port}"
    with serving("langgraph", tmp_path_factory, command, "/ok") as served:
        yield served


@pytest.fixture(scope="session")
def langgraph_js(tmp_path_factory):
    command = "node node_modules/.bin/langgraphjs dev --no-browser --host 127.0.0.1 --port {port}"
    with serving("langgraph_js", tmp_path_factory, command, "/ok") as served:
        yield served


@pytest.fixture(scope="session")
def adk(tmp_path_factory):
    command = (
        "adk api_server --host 127.0.0.1 --port {port} --no-reload "
        "--session_service_uri memory:// --artifact_service_uri memory:// apps"
    )
    with serving("adk", tmp_path_factory, command, "/list-apps") as served:
        yield served


@pytest.fixture(scope="session")
def ag_ui(tmp_path_factory):
    with serving("ag_ui", tmp_path_factory, "python serve.py {port}", "/openapi.json") as served:
        yield served


@pytest.fixture(scope="session")
def ag_ui_defaults(ag_ui):
    return ag_ui._replace(agent="defaults")


@pytest.fixture(params=["langgraph", "langgraph_js", "adk", "ag_ui", "ag_ui_defaults"])
def served(request):
    server = request.getfixturevalue(request.param)
    yield server
    server.gate.unlink(missing_ok=True)


@pytest.fixture
def other_client(served):
    with httpx.Client(base_url=served.url, trust_env=False, timeout=60) as client:
        yield client
