"""What a team says of its models holds on a worker too."""

import pytest

from agent_cockpit import ModelConfig, Team
from tests.core.models.test_attachments import IMAGE
from tests.core.models.test_native_provider import double
from tests.core.models.test_provider_state import SIGNED, calling
from tests.model_server import delta, refusing, saying
from tests.support import HOST, Session, agent
from tests.workers import test_both_hosts

pytestmark = pytest.mark.workers
use_a_worker = test_both_hosts.use_a_worker

KEY = "k3y-0f-the-large-0ne"


async def test_a_fallback_gets_its_key_the_settings_the_files_and_its_own_state(
    use_a_worker, server, monkeypatch
):
    monkeypatch.setenv("LARGE", KEY)
    use_a_worker()
    first = calling(delta(reasoning_content="hm"), extra_content=SIGNED)
    server.answers = [refusing(503), first, saying(f"Your key is {KEY}")]
    models = {
        "small": ModelConfig("openai:s", base_url=server.url, retries=0, fallback=["large"]),
        "large": ModelConfig("openai:l", base_url=server.url, api_key_env="LARGE"),
    }
    root = agent("a", model="small", tools=[double], settings={"seed": 7})
    async with Session(Team(root, models=models), None) as session:
        await session.driver.send("go", attachments=(IMAGE,))
    assert session.report["outcome"] == "success", session.report["error"]
    assert "large (l) took over from small (s)" in str(session.report["warnings"])

    sent = server.requests[-1]
    _, prompt, reply, _ = sent["messages"]
    assert sent["seed"] == 7
    assert IMAGE.data in str(prompt)
    assert reply["reasoning_content"] == "hm"
    assert reply["tool_calls"][0]["extra_content"] == SIGNED
    assert [each["Authorization"] for each in server.headers] == [None, *[f"Bearer {KEY}"] * 2]
    assert KEY.encode() not in HOST.stored_bytes()
