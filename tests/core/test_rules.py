"""The classifier, branches, addresses and ids, value by value. `make mutate` checks these."""

import uuid

import pytest

from agent_cockpit.core import events as ev
from agent_cockpit.core.address import address_of, home_of, is_retained, parse_address, retained
from agent_cockpit.core.branch import Segment, check_depth, is_within, key_of
from agent_cockpit.core.classifier import classify
from agent_cockpit.core.engine.registry import Registry
from agent_cockpit.core.engine.running.activity import Activity
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.messages import Message, Usage

ARM = Segment("branch", "arm")
TOOL = Segment("tool", "helper", "1")
CHAT, PLANNER, DEEP = (
    parse_address(address) for address in ("chat:a", "chat:a/planner:b", "chat:a/planner:b/x:c")
)
THREAD = "00000000-0000-4000-8000-000000000000"


def test_only_an_event_with_no_branch_is_the_parents():
    assert (classify(ev.Progress()), classify(ev.Progress(branch=(ARM,)))) == (None, (ARM,))


def test_a_key_tells_every_branch_apart():
    branch = ARM, TOOL, TOOL._replace(part=1), Segment("retained", "chat", "a/b: %|")
    assert key_of(branch) == "arm|helper:1|helper:1|1|chat:a%2Fb%3A%20%25%7C"
    assert [str(Segment(kind, "a")) for kind in ("branch", "subgraph", "tool")] == ["a"] * 3


def test_a_branch_is_within_itself_and_its_ancestors_only():
    assert all(is_within((ARM, TOOL), above) for above in ((), (ARM,), (ARM, TOOL)))
    assert not any(is_within(a, b) for a, b in (((ARM,), (TOOL,)), ((TOOL,), (ARM,)), ((), (ARM,))))


def test_a_branch_may_be_500_deep():
    check_depth(499)
    check_depth(500)
    for depth in (501, 900):
        with pytest.raises(ValueError, match="500 deep"):
            check_depth(depth)


def test_a_home_is_the_retained_agents_at_the_start_of_a_branch():
    assert [home_of((*CHAT, inner, *PLANNER)) for inner in (ARM, TOOL)] == [CHAT, CHAT]
    assert [is_retained(b) for b in (PLANNER, (), (*CHAT, ARM), (ARM,))] == [
        True,
        False,
        False,
        False,
    ]


def test_an_address_round_trips_and_a_name_may_have_200_characters():
    branch = retained("chat", "a/b:c"), retained("planner", "é" * 200)
    assert parse_address(address_of(branch)) == branch


@pytest.mark.parametrize("name", ["x" * 201, "", " ", "a\nb", "a\tb", "a\x1b", "a\u202e", 1])
def test_any_other_name_is_refused(name):
    with pytest.raises(InputError, match="cannot name an agent"):
        retained("chat", name)


@pytest.mark.parametrize("address", ["chat", ":a", "chat:a/b"])
def test_an_address_needs_a_kind_and_a_name_at_every_hop(address):
    with pytest.raises(InputError, match="not an address"):
        parse_address(address)


def registry_after(*events):
    registry = Registry(THREAD, "inbox")
    for event in (*(ev.AgentCreated(branch=b, time=1) for b in (CHAT, PLANNER, DEEP)), *events):
        registry.apply(event)
    return registry


def statuses(registry):
    return [registry.describe(branch)["status"] for branch in registry.below(())]


def said(branch, role, **fields):
    return ev.MessageDone(branch=branch, message=Message("m", role, usage=Usage(1, 2)), **fields)


def test_an_id_comes_from_the_thread_the_root_and_the_path():
    registry = registry_after()
    namespace = uuid.uuid5(uuid.UUID(THREAD), "inbox")
    chat, planner, deep = map(registry.describe, (CHAT, PLANNER, DEEP))
    assert deep == {
        "id": str(uuid.uuid5(namespace, "chat:a/planner:b/x:c")),
        "kind": "x",
        "name": "c",
        "address": "chat:a/planner:b/x:c",
        "parent": planner["id"],
        "status": "idle",
        "last_activity": 1,
        "usage": None,
    }
    assert (chat["parent"], planner["parent"]) == (None, chat["id"])


def test_agents_are_listed_below_their_parents_with_the_oldest_first():
    late, later, cousin = map(parse_address, ("chat:0", "chat:0/a:z", "chat:a/a:a"))
    registry = registry_after(*(ev.AgentCreated(branch=b) for b in (late, later, cousin)))
    assert registry.below(()) == [CHAT, PLANNER, DEEP, cousin, late, later]
    assert registry.below(PLANNER) == [DEEP]
    registry.apply(ev.AgentDeleted(target=PLANNER))
    assert [registry.has(branch) for branch in ((), CHAT, PLANNER, DEEP)] == [
        True,
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (ev.RunEnded(outcome="interrupted"), "paused"),
        (ev.RunEnded(outcome="aborted"), "lost"),
        (ev.RunEnded(outcome="success"), "lost"),
        (ev.RunStarted(), "lost"),
        (ev.ChildEnded(branch=PLANNER, ending="complete"), "idle"),
        (ev.ChildEnded(branch=PLANNER, ending="failed"), "failed"),
        (ev.ChildEnded(branch=(*PLANNER, TOOL), ending="complete"), "running"),
        (ev.Steered(branch=CHAT, message_id="m", text="t"), "running"),
    ],
)
def test_a_working_agents_status_follows_its_own_end_or_the_runs(event, expected):
    assert statuses(registry_after(ev.Progress(branch=PLANNER), event)) == [
        "idle",
        expected,
        "idle",
    ]


@pytest.mark.parametrize(
    ("event", "has"),
    [
        (said(PLANNER, "assistant"), True),
        (said((*PLANNER, TOOL), "tool"), True),
        (ev.ChildEnded(branch=PLANNER, ending="complete"), True),
        (said(PLANNER, "user"), False),
        (ev.ChildEnded(branch=PLANNER, ending="failed"), False),
        (ev.ChildEnded(branch=PLANNER, ending="cancelled"), False),
        (ev.Progress(branch=PLANNER), False),
    ],
)
def test_finished_work_starts_an_agent_and_those_above_it(event, has):
    registry = registry_after(event)
    assert [*map(registry.has_started, ((), CHAT, PLANNER, DEEP))] == [True, has, has, False]


def test_an_agents_usage_adds_up_and_its_last_activity_is_the_last_with_a_time():
    registry = registry_after(said(CHAT, "assistant", time=5), said((*CHAT, TOOL), "assistant"))
    assert (registry.usage(CHAT), registry.describe(CHAT)["last_activity"]) == (Usage(2, 4), 5)


async def test_of_errors_raised_together_the_first_is_reported():
    async def fail(text):
        raise InputError(text)

    with pytest.raises(InputError, match="first"):
        await Activity().run_all(map(fail, ("first", "second")))
