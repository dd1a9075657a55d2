"""The branch rules, on the fold itself. `make mutate` checks these."""

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Segment
from agent_cockpit.core.engine.history import History
from agent_cockpit.core.messages import Handback, Message, ToolCall

GROUP = (Segment("group", "p"),)
A, B = ((*GROUP, Segment("branch", name)) for name in "ab")
CHAT = (Segment("retained", "chat", "x"),)


def said(id, branch=(), author="me", role="assistant", step=None, **fields):
    message = Message(id, role, author, **{"text": id} | fields)
    return ev.MessageDone(branch=branch, message=message, step=step or f"1/{id}#1", mark=id)


def heard(history, branch=(), horizon=None, agent="me"):
    return [message.id for message in history.recall(agent, branch, horizon or {}).messages]


def test_an_arm_sees_its_ancestors_as_they_stood_at_the_fork_and_all_its_own():
    history = History([said("before")])
    horizon = history.horizon_below((), {})
    for event in (said("after"), said("sibling", B), said("own", A)):
        history.apply(event)
    assert heard(history, A, horizon) == ["before", "own"]
    assert heard(history, A, horizon | {len(A): 0}) == ["before", "own"]
    assert heard(history) == ["before", "after"]


def test_a_join_is_seen_by_all_but_its_own_arms():
    joined = ev.Joined(group=GROUP, findings=(Handback("f", "a", "found"),), mark="j")
    history = History([joined])
    other = (Segment("group", "q"), Segment("branch", "c"))
    assert [heard(history, branch) for branch in ((), other, A)] == [["f"], ["f"], []]


def test_a_delegate_and_a_retained_agent_see_nothing_above_themselves():
    delegate = (*CHAT, Segment("tool", "helper", "1"))
    history = History([said("root"), said("chat", CHAT), said("brief", delegate)])
    assert [heard(history, b) for b in (CHAT, delegate, (*delegate, *A))] == [
        ["chat"],
        *[["brief"]] * 2,
    ]


def test_a_restamp_moves_that_message_alone():
    joined = ev.Joined(branch=A, group=(*A, *GROUP), findings=(Handback("b", "x", "t"),), mark="j")
    moved = ev.MessageMoved(message_id="b", source=A, mark="moved")
    history = History([said("a", A), said("b", A), said("c", A), joined, moved])
    assert (heard(history), heard(history, A, {0: 0})) == (["b"], ["a", "c", "b"])


def test_a_correction_keeps_its_place():
    history = History([said("a"), said("b"), said("a", text="mended")])
    assert [m.text for m in history.recall("me", (), {}).messages] == ["mended", "b"]


def test_own_calls_each_get_a_result_in_order_and_others_tool_traffic_is_left_out():
    calls = tuple(ToolCall(id, "f") for id in "123")
    events = [
        said("question", role="user"),
        said("ask", text="", tool_calls=calls, step="1/me#1"),
        *(result(f"r{id}", id) for id in "321"),
        said("again", tool_calls=calls[:2]),
        said("cut", role="user"),
        result("late", "1", path="2/me"),
        said("empty", text=""),
    ]
    history = History(events)
    assert heard(history) == [
        "question",
        "ask",
        "r1",
        "r2",
        "r3",
        "again",
        "again-1",
        "again-2",
        "cut",
    ]
    for other in ("a", "z"):
        assert heard(history, agent=other) == ["question", "again", "cut"]
    recall = history.recall("me", (), {})
    assert (recall.replies_so_far, recall.latest) == (3, "cut")


def test_a_discarded_attempt_is_forgotten_with_its_storage_and_nothing_else_is():
    def wrote(step, key):
        return ev.Stored(branch=A, author="me", step=step, key=key, held=[key])

    history = History(
        [
            said("kept", A, step="1/a#1"),
            said("gone", A, step="2/a#1"),
            said("lifted", step="2/a#2"),
            *(wrote("1/a", "kept"), wrote("2/a", "gone")),
            ev.ChildDiscarded(branch=A, step="2/a#retry", retried=True),
        ]
    )
    assert (heard(history, A), history.recall("me", A, {}).replies_so_far) == (
        ["kept", "lifted"],
        1,
    )
    assert history.storage("me", A) == {"kept": "kept"}


def test_state_lasts_for_the_parent_and_retained_agents_until_they_are_erased():
    updates = [ev.StateUpdated(branch=b, values={"k": 1}) for b in ((), A, CHAT, (*CHAT, *A))]
    stored = [ev.Stored(branch=b, author="me", key="k", held=[1]) for b in ((), CHAT)]
    history = History([*updates, *stored, said("root"), said("chat", CHAT)])
    assert history.states == {(): {"k": 1}, CHAT: {"k": 1}}
    history.erase(CHAT)
    assert (list(history.states), heard(history), heard(history, CHAT)) == ([()], ["root"], [])
    assert (history.storage("me", ()), history.storage("me", CHAT)) == ({"k": 1}, {})
    assert history.recall("me", CHAT, {}).replies_so_far == 0


def calls_two_tools(id):
    return said(id, step="1/me#1", tool_calls=(ToolCall("1", "f"), ToolCall("2", "f")))


def result(id, call_id, path="1/me"):
    return said(id, role="tool", step=f"{path}#2", tool_call_id=call_id)


def test_a_call_without_a_result_gets_a_stand_in_and_a_stray_result_is_left_out():
    history = History([calls_two_tools("ask"), result("one", "1"), result("stray", "9")])
    assert heard(history) == ["ask", "one", "ask-2"]


def test_a_result_follows_its_call_although_another_agent_spoke_in_between():
    others = result("others", "1", path="1/next")
    history = History([calls_two_tools("ask"), said("next"), others, result("two", "2")])
    assert heard(history) == ["ask", "ask-1", "two", "next"]
    assert history.recall("me", (), {}).latest == "next"


def test_arms_share_one_copy_of_what_another_agent_said_until_it_is_corrected():
    history = History([said("list", author="other")])
    first, second = (history.recall("me", arm, {}).messages[0] for arm in (A, B))
    assert first is second
    history.apply(said("list", author="other", text="mended"))
    assert history.recall("me", A, {}).messages[0].text == "[other] said:\nmended"
