"""A fork shortens a conversation where its origin did, and reuses the summary."""

import pytest

from agent_cockpit.core.models.base import ContextOverflowError
from agent_cockpit.core.models.scripted import ScriptedReply
from tests.core.engine.forking.forks import calls_made, forked
from tests.support import Script, agent, run, texts

WINDOW = 1000


class Small(Script):
    def __init__(self, *, knows_window):
        super().__init__({"*": [ScriptedReply("x" * 900)]})
        self.knows_window = knows_window

    async def context_window(self):
        return WINDOW if self.knows_window else None

    async def reply(self, request, listener):
        if sum(len(message.text) for message in request.messages) > WINDOW * 4:
            self.requests[request.agent].append(request)
            raise ContextOverflowError("Too long.", WINDOW)
        return await super().reply(request, listener)


@pytest.mark.parametrize("knows_window", [False, True])
async def test_offline_even_if_the_model_can_no_longer_be_asked_for_its_window(knows_window):
    prompts = [f"{number} " + "y" * 500 for number in range(5)]
    origin = await run(agent("chat"), Small(knows_window=knows_window), *prompts)
    assert any(text.startswith("Summary of") for text in texts(origin["transcript"]))
    model = Small(knows_window=False)
    report = await forked(agent("chat"), model, origin, offline=True)
    assert (report["error"], calls_made(model)) == (None, {})
    assert report["transcript"] == origin["transcript"]
