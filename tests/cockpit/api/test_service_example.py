"""examples/service, behind a real server on loopback."""

import asyncio
import json
import runpy
import socket
from pathlib import Path

import httpx
import pytest
import uvicorn

from tests.support import until

EXAMPLE = Path(__file__).parents[3] / "examples" / "service"


@pytest.fixture
async def client(folder, monkeypatch):
    monkeypatch.setenv("MODEL", f"script:{EXAMPLE / 'script.yaml'}")
    app = runpy.run_path(str(EXAMPLE / "app.py"))["app"]
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        url = f"http://127.0.0.1:{listening.getsockname()[1]}"
        serving = asyncio.create_task(server.serve([listening]))
        await until(lambda: server.started)
        async with httpx.AsyncClient(base_url=url, trust_env=False, timeout=30) as client:
            yield client
        server.should_exit = True
        await serving


def events_in(response):
    lines = response.text.splitlines()
    return [json.loads(line[6:]) for line in lines if line.startswith("data: ")]


async def test_the_service_streams_a_team_and_publishes_only_once_approved(client):
    events = events_in(await client.post("/threads/t/messages", json={"text": "Announce it."}))
    said = [each["text"] for each in events if each.get("kind") == "text" and each["child"]]
    assert "".join(said) == "The next spring tide is on Friday."
    (question,) = [each for each in events if each.get("kind") == "question"]
    assert events[-1]["outcome"] == "interrupted"

    refused = await client.post("/threads/t/answers", json={"id": "other", "approve": True})
    assert refused.status_code == 400
    assert "No open question" in refused.json()["detail"]
    assert not Path("board.txt").exists()

    approval = {"id": question["id"], "approve": True}
    events = events_in(await client.post("/threads/t/answers", json=approval))
    assert events[-1] == {"outcome": "success", "output": "That is all for today.", "error": None}
    assert Path("board.txt").read_text() == "Spring tide on Friday.\n"
