import json
import random
import re
from contextlib import closing

import pytest

from agent_cockpit import CockpitError
from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Segment
from agent_cockpit.core.messages import Message, ToolCall
from agent_cockpit.core.store.codec import to_json
from agent_cockpit.core.store.export import export_lines
from agent_cockpit.core.store.hiding import hidden, hiding
from agent_cockpit.core.store.journal import StepRecord
from agent_cockpit.core.store.sealing import require_restored, seal, unseal
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.store.writer import ThreadWriter
from tests.support import journal_bytes, stored

KEY = "sk-live-9f8e7d6c5b4a3210"
PEM = '--BEGIN--\nMIIEvQIBADANBgkq\n--"END"--'
CHILD = (Segment("branch", "child"),)


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    monkeypatch.setenv("PEM_KEY", PEM)
    monkeypatch.setenv("DB_PASSWORD", "postgres")


def test_only_the_texts_of_an_event_are_touched():
    def event(text):
        call = ToolCall(KEY, KEY, {"nested": [text], "number": 1})
        message = Message(KEY, "assistant", KEY, text, tool_calls=(call,))
        return ev.MessageDone(branch=(Segment("branch", KEY),), step=KEY, message=message)

    assert hidden(event(f"a {KEY}")) == event("a [MY_KEY]")


def test_an_ordinary_word_is_hidden_as_the_value_of_its_name_only():
    values = {"DB_PASSWORD": "postgres", "postgres": "postgres"}
    assert hidden(values) == {"DB_PASSWORD": "[DB_PASSWORD]", "postgres": "postgres"}


@pytest.mark.parametrize(
    "value",
    [
        KEY,
        f"[MY_KEY] {KEY}{KEY} [PEM_KEY] {PEM!r} {json.dumps(PEM)}",
        {"z": 1, KEY: {PEM: [KEY]}, "[MY_KEY]": "literal", 5: KEY, None: PEM, "a": float("nan")},
        {"cockpit_hidden": [], "value": "the user's own"},
        ev.StateUpdated(
            values={"DB_PASSWORD": "postgres"}, messages=(Message("1", "user", text=KEY),)
        ),
    ],
)
def test_what_is_sealed_holds_no_key_and_comes_back_to_the_letter(value):
    sealed = seal(value)
    assert "9f8e7d" not in sealed
    assert "MIIEvQ" not in sealed
    assert to_json(unseal(sealed)) == to_json(value)


def test_a_value_without_secrets_is_stored_as_plain_json():
    assert seal({"image": "postgres:16"}) == '{"image":"postgres:16"}'


@pytest.mark.parametrize("now", ["", "sk-live-another-0123456789"])
def test_a_secret_that_is_gone_or_changed_leaves_a_marker_that_code_is_refused(monkeypatch, now):
    sealed = seal({"config": [f"key={KEY}"], "other": "[MY_KEY]"})
    monkeypatch.setenv("MY_KEY", now)
    value = unseal(sealed)
    assert value["config"] == ["key=[MY_KEY]"]
    require_restored(value["other"])
    with pytest.raises(CockpitError, match=r"the value of MY_KEY.*unset or different"):
        require_restored(value)


def test_the_journal_keeps_no_key_and_gives_it_back_only_to_a_run():
    event = ev.StateUpdated(seq=1, values={"key": KEY})
    step = StepRecord("1/a#1", "done", {}, {"value": PEM}, [])
    with closing(SqliteJournal()) as journal:
        thread = journal.create("t", "a")
        journal.remember(thread, {"base_url": f"http://localhost/?key={KEY}"})
        journal.append(thread, [event], {step.id: step})
        assert journal.page(thread, 0, restored=True) == [event]
        assert journal.steps(thread, "1/") == [step]
        assert journal.get("t").settings["base_url"].endswith(KEY)
        assert journal.page(thread, 0)[0].values == {"key": "[MY_KEY]"}
        assert b"9f8e7d" not in journal_bytes()
        assert b"MIIEvQ" not in journal_bytes()


def test_a_key_that_was_stored_before_it_was_known_is_not_exported(monkeypatch):
    with closing(SqliteJournal()) as journal:
        thread = journal.create("t", "a")
        journal.append(thread, [ev.Warned(seq=1, warning="sk-late-0123456789")], {})
        monkeypatch.setenv("LATE_KEY", "sk-late-0123456789")
        _, line = export_lines(journal, thread)
    assert json.loads(line)["event"]["warning"] == "[LATE_KEY]"


def deltas(pieces, field="text"):
    return [
        ev.Delta(seq=seq, message_id="m", **{field: piece}) for seq, piece in enumerate(pieces, 1)
    ]


def shown(events):
    passed = []
    sink = hiding(passed.append)
    for event in events:
        sink(event)
    return passed


@pytest.mark.parametrize("field", ["text", "thinking"])
def test_a_key_is_hidden_wherever_deltas_cut_it_and_no_other_text_is_lost(field):
    chance = random.Random(1)
    text = f"sk-lsk-live-9f no, {KEY}{KEY} then {PEM} and sk-live"
    for _ in range(300):
        cuts = sorted(chance.sample(range(1, len(text)), chance.randrange(len(text) - 1)))
        pieces = [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        *passed, _ = shown([*deltas(pieces, field), ev.DeltasEnded(message_id="m")])
        joined = "".join(getattr(delta, field) for delta in passed)
        # Up to three characters pass before the text looks like a key.
        assert re.fullmatch(
            r"sk-lsk-live-9f no, (s?k?-?\[MY_KEY\]){2} then -?-?B?\[PEM_KEY\] and sk-live", joined
        )
        seqs = [delta.seq for delta in passed]
        assert seqs == sorted(set(seqs))


def test_a_delta_that_looks_like_no_key_passes_at_once_and_unchanged():
    events = deltas(["tides", " sk", "y"])
    assert shown(events) == events


def test_another_childs_events_do_not_let_out_half_a_key():
    first, second = deltas([KEY[:12], KEY[12:]])
    other = ev.ChildEnded(branch=CHILD, ending="complete")
    assert shown([first, other, second]) == [
        other,
        ev.Delta(seq=2, message_id="m", text="[MY_KEY]"),
    ]


async def test_a_key_that_two_writes_would_share_is_not_stored():
    journal = SqliteJournal()
    writer = ThreadWriter(journal, journal.create("t", "a"))
    for delta in deltas([f"It is {KEY[:18]}", f"{KEY[18:]}, not ", "sk-live"]):
        writer.append(delta)
        await writer.flush()
    await writer.close()
    events, _ = stored("t")
    assert "".join(event.text for event in events) == "It is [MY_KEY], not sk-live"


@pytest.mark.parametrize("cut", [0, 2, 10])
async def test_a_reply_that_exists_only_as_deltas_is_restored_whole(cut):
    journal = SqliteJournal()
    writer = ThreadWriter(journal, journal.create("t", "a"))
    for delta in deltas([f"Use {KEY[:cut]}", f"{KEY[cut:]} or {KEY}."]):
        writer.append(delta)
        await writer.flush()
    events = journal.page(writer.thread, 0, restored=True)
    await writer.close()
    assert "".join(event.text for event in events) == f"Use {KEY} or {KEY}."
    assert b"9f8e7d" not in journal_bytes()


def test_a_key_in_a_raw_frame_is_hidden_from_the_screen_and_leaves_no_trace_in_storage():
    event = ev.Warned(warning=KEY, raw=f"data: {KEY}")
    assert hidden(event).raw == "data: [MY_KEY]"
    assert unseal(seal(event)) == {"warning": KEY}
