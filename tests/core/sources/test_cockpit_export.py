import json

from tests.core.sources.replaying import notices
from tests.support import report_of, texts


def export_of(role, text):
    message = {"id": "m", "role": role, "text": text}
    lines = [
        {"cockpit_export": 1, "thread": "t", "root": "a"},
        {"kind": "RunStarted", "event": {"seq": 1}},
        {"kind": "MessageDone", "event": {"seq": 2, "message": message}},
        {"kind": "RunEnded", "event": {"seq": 3, "outcome": "success"}},
    ]
    return "\n".join(map(json.dumps, lines)).encode()


async def test_a_prompt_that_was_stored_as_a_list_is_shown_as_text(saved):
    view = await saved(export_of("user", ["What is this?"]))
    assert texts(report_of(view)["transcript"]) == ['["What is this?"]']


async def test_a_reply_that_is_no_text_is_skipped_with_a_warning(saved):
    view = await saved(export_of("assistant", ["What is this?"]))
    (notice,) = notices(view)
    assert "it is not an event" in notice
