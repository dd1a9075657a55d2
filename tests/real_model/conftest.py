"""One llama-server for all these tests. It samples greedily, so a request has one reply."""

import os
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pytest

from tests.model_server import Answer

CONTEXT = 1024
# SmolLM2-360M calls tools once its chat template carries two worked examples.
TEMPLATE = Path(__file__).with_name("tools.jinja")


@pytest.fixture(scope="session")
def llama(tmp_path_factory):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = (
        f"--host 127.0.0.1 --port {port} -t 1 -c {CONTEXT} -np 1 -n 60 --temp 0 --cache-ram 0 "
        "--offline --jinja"
    )
    command = ["llama-server", "-m", os.environ["COCKPIT_TEST_GGUF"], *options.split()]
    command += ["--chat-template-file", TEMPLATE]
    log = tmp_path_factory.mktemp("llama") / "llama.log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False) as client,
    ):
        try:
            deadline = time.monotonic() + 120
            while not is_ready(client):
                assert process.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield client
        finally:
            process.terminate()


def is_ready(client):
    try:
        return client.get("/health").is_success
    except httpx.TransportError:
        return False


@pytest.fixture
def relay(llama, server):
    """A server that passes requests on to llama-server, and notes them and their statuses."""

    def forward(body):
        headers = {"Content-Type": "application/json", "Connection": "close"}
        response = llama.post("/v1/chat/completions", content=body, headers=headers)
        server.statuses.append(response.status_code)
        return Answer(response.content, response.status_code)

    server.statuses = []
    server.answer = forward
    return server


@pytest.fixture
def smol(relay):
    """The model, with no reuse of an earlier prompt, which would change the arithmetic a little."""
    settings = {"extra_body": {"cache_prompt": False}}
    return {"spec": "llamacpp:smol", "base_url": relay.url, "settings": settings}
