from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.adk.forking import new_session, with_writes_of
from agent_cockpit.core.sources.live.forking import ForkPoint


def event(id, author, text, **actions):
    content = {"parts": [{"text": text}]}
    return {"id": id, "invocationId": id, "author": author, "content": content, "actions": actions}


def edit_of(text, twins_before=0):
    message = Message("an id of Cockpit's", "user", text=text)
    return ForkPoint(message=message, new_text="new", twins_before=twins_before)


def test_the_new_session_has_the_state_of_then_and_no_key_that_sessions_share():
    events = [
        event("1", "user", "go"),
        event("2", "lead", "ok", stateDelta={"count": 1, "user:visits": 1}),
        event("3", "user", "go"),
        event("4", "lead", "ok", stateDelta={"count": 2, "later": True}),
    ]
    state = {"given": "at first", "count": 2, "later": True, "user:visits": 1}
    session = new_session({"events": events, "state": state}, edit_of("go", twins_before=1))
    assert session.state == {"given": "at first", "count": 1}
    assert [each["id"] for each in session.events] == ["1", "2"]
    assert not any("actions" in each for each in session.events)
    assert session.parts == [{"text": "new"}]


def test_the_forks_history_tells_what_each_kept_event_wrote_to_the_sessions_own_keys():
    events = [
        event("1", "user", "go"),
        event("2", "lead", "ok", stateDelta={"count": 1, "user:visits": 1}),
        event("3", "user", "more"),
        event("4", "lead", "ok", stateDelta={"count": 2}),
    ]
    origin = {"events": events}
    made = {"events": new_session(origin, edit_of("more")).events}
    told = with_writes_of(origin, made)["events"]
    assert [each["actions"]["stateDelta"] for each in told] == [{}, {"count": 1}]


def test_what_was_rewound_stays_out_of_the_new_session():
    rewind = {"id": "3", "author": "user", "actions": {"rewindBeforeInvocationId": "2"}}
    events = [event("1", "user", "a"), event("2", "user", "b"), rewind, event("4", "user", "c")]
    session = new_session({"events": events}, edit_of("c"))
    assert [each["id"] for each in session.events] == ["1"]
