"""A parallel team and its summarizer on llama.cpp's server. Run by `make test-model`."""

import json
import os
import socket
import subprocess
import time
from typing import Literal

import httpx
import pytest
from pydantic import BaseModel

from agent_cockpit import Agent, Graph, run
from tests.model_server import Answer
from tests.support import child, cockpit, statuses, texts

pytestmark = pytest.mark.real_model

TEAM = """\
root: brief
agents:
  brief: {sequence: [research, summarizer]}
  research: {parallel: [astronomer, sailor]}
  astronomer: {instruction: You are an astronomer. Answer in one sentence about the Moon.}
  sailor: {instruction: You are a sailor. Answer in one sentence about harbours.}
  summarizer: {instruction: Summarize what the others said in one sentence.}
"""


@pytest.fixture
def llama(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -t 1 -c 4096 -np 2 -n 60 --offline --jinja"
    command = ["llama-server", "-m", os.environ["COCKPIT_TEST_GGUF"], *options.split()]
    log = tmp_path / "llama.log"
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


def test_the_summarizers_real_request_holds_both_findings(llama, server, tmp_path):
    def forward(body):
        headers = {"Content-Type": "application/json", "Connection": "close"}
        response = llama.post("/v1/chat/completions", content=body, headers=headers)
        return Answer(response.content, response.status_code)

    server.answer = forward
    (tmp_path / "team.yaml").write_text(TEAM)
    flags = "--model", "openai:smol", "--base-url", server.url, "--json"
    done = cockpit("run", tmp_path / "team.yaml", "What causes the tides?", *flags)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert statuses(report) == [("astronomer", "complete"), ("sailor", "complete")]

    system, _, *heard = server.requests[-1]["messages"]
    findings = {
        name: texts(child(report, name)["messages"])[0] for name in ("astronomer", "sailor")
    }
    assert system["content"].startswith("Summarize")
    assert all(finding.strip() for finding in findings.values())
    assert [m["content"] for m in heard] == [f"[{n}] said:\n{f}" for n, f in findings.items()]
    assert [m["author"] for m in report["transcript"]] == ["user", "summarizer"]
    assert report["transcript"][-1]["text"].strip()
    assert report["usage"]["output_tokens"] > 0


async def test_a_typed_answer_from_a_real_model_picks_a_route(llama):
    class Triage(BaseModel):
        route: Literal["sea", "sky"]

    triage = Agent("triage", "Choose a subject.", output="choice", output_type=Triage)
    routes = {name: Agent(name, "Answer in one sentence.") for name in ("sea", "sky")}
    team = Graph("flow", [["START", triage, routes]])
    url = str(llama.base_url.join("/v1"))
    report = await run(team, "What causes the tides?", model="openai:smol", base_url=url)
    assert report["outcome"] == "success", report["error"]
    assert report["transcript"][-1]["author"] == report["state"]["choice"]["route"]
