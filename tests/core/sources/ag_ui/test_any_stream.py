"""Seeded streams of well-formed and spoiled events, in any order."""

import json
import random

import pytest

from agent_cockpit.core import events as ev
from agent_cockpit.core.sources.ag_ui.decoder import AgUiDecoder
from agent_cockpit.core.sources.ag_ui.memory import Memory
from agent_cockpit.core.sources.decoding.decoder import Packet
from agent_cockpit.core.view.run_view import RunView
from tests.core.sources.ag_ui import wire
from tests.core.sources.ag_ui.test_graph import callback, raises
from tests.support import report_of

JUNK = [None, True, 7, "", "a", "c", "poet", [], {}, [{}], {"type": "x"}]
PAUSE = {"type": "interrupt", "interrupts": [{"id": "q", "reason": "ask", "toolCallId": "c"}]}
OWN = [
    wire.STARTED,
    wire.FINISHED | {"usage": [{"model": "small", "inputTokens": 1}]},
    wire.FINISHED | {"outcome": PAUSE},
    wire.event("RUN_ERROR", message="It broke."),
    wire.started("poet", parentToolCallId="c"),
    wire.finished("poet"),
    wire.event("SUBAGENT_ERROR", subagentRunId="poet", message="It broke."),
    *wire.step("plan"),
    *wire.says("a", "Hello.", name="scout", metadata={"trace": 1}),
    *wire.says("p", "Verse.", subagentRunId="poet"),
    *wire.thinks("a", "Hm."),
    *wire.calls("c", "transfer_to_plan", parentMessageId="a"),
    wire.result("t", "c"),
    wire.event("TEXT_MESSAGE_CHUNK", messageId="b", role="user", delta="More."),
    wire.event("TOOL_CALL_CHUNK", toolCallId="c", toolCallName="look", delta="{"),
    wire.event("REASONING_ENCRYPTED_VALUE", subtype="message", entityId="a", encryptedValue="x"),
    wire.event("REASONING_ENCRYPTED_VALUE", subtype="tool-call", entityId="c", encryptedValue="x"),
    wire.snapshot(
        wire.message("u", "user", [{"type": "text", "text": "Go."}]),
        wire.message("a", "assistant", "Hello.", toolCalls=[wire.call("c", "look")]),
        wire.message("kept", "tool", "done", toolCallId="c"),
    ),
    wire.snapshot(wire.message("b", "system", "Be brief."), wire.message("t", "reasoning", "Ah.")),
    wire.event("STATE_SNAPSHOT", snapshot={"rows": []}),
    wire.event("STATE_DELTA", delta=[{"op": "add", "path": "/rows/-", "value": 1}]),
    wire.event("ACTIVITY_SNAPSHOT", messageId="x", activityType="search", content={"n": 1}),
    wire.event("ACTIVITY_DELTA", messageId="x", patch=[{"op": "remove", "path": "/n"}]),
]
RAW = [*raises("ask:1"), callback("end", "ask:1", output={"n": 1}), callback("stream", chunk=[[]])]


def spoiled(value, chance):
    if chance.random() < 0.03:
        return chance.choice(JUNK)
    if isinstance(value, dict):
        return {key: spoiled(item, chance) for key, item in value.items() if chance.random() > 0.02}
    if isinstance(value, list | tuple):
        return [spoiled(item, chance) for item in value]
    return value


@pytest.mark.parametrize("kinds", [OWN, OWN + RAW], ids=["own", "with raw"])
def test_any_stream_is_read_and_its_notes_rebuild_the_same_history(kinds):
    for seed in range(150):
        chance = random.Random(seed)
        memory = Memory(keeps_notes=True)
        decoder = AgUiDecoder(memory)
        events = []
        for _ in range(60):
            try:
                events += decoder.decode(Packet("", spoiled(chance.choice(kinds), chance)))
            except ValueError:
                continue  # The frame is skipped, with a warning.
        events += decoder.finish()
        view = RunView()
        recalled = Memory(keeps_notes=False)
        for event in events:
            view.apply(event)
            if isinstance(event, ev.Remembered):
                recalled.recall(json.loads(json.dumps(event.note)))
        report_of(view)
        assert (recalled.history(), recalled.state) == (memory.history(), memory.state), seed
