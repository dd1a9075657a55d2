"""Retained agents: identity, privacy, order, guards and deletion."""

import asyncio

import pytest

from agent_cockpit import Answer, CockpitError, Parallel, Python, Sequence
from agent_cockpit.core.address import address_of, parse_address, retained
from tests.support import (
    Session,
    agent,
    ask,
    call,
    calling,
    child,
    failing,
    journal_bytes,
    noting_writes,
    resume,
    rewound,
    run,
    scripted,
    statuses,
    stored,
    texts,
    until,
)

INBOX = agent("inbox", retains=[agent("chat", retains=[agent("planner"), agent("researcher")])])
PLANNER = parse_address("chat:trip/planner:main")


def tree(planner, **options):
    """inbox → chat:INPUT → planner:main, in Python. Only the root is handed to the engine."""

    async def chat(ctx):
        return await (await ctx.me.child("planner", "main")).ask(ctx.input)

    async def inbox(ctx):
        return (await (await ctx.me.child("chat", ctx.input)).ask(ctx.input)).text

    chats = Python("chat", chat, retains=[Python("planner", planner)])
    return Python("inbox", inbox, retains=[chats], **options)


def two_level_script():
    both = calling(ask("planner", "main", "plan"), ask("researcher", "r", "look"))
    return scripted(
        inbox=[calling(ask("chat", "trip", "one")), "end"] * 2,
        chat=[both, "reported"] * 2,
        planner=["private draft", "second plan"],
    )


async def tell(team, model, address, text="hi", create=True):
    async with Session(team, model, "t") as session:
        await session.driver.send(text, parse_address(address), create=create)
    return session.report


async def test_a_grandchild_has_its_given_name_and_reaches_its_parent_and_the_root():
    seen = []

    async def planner(ctx):
        me = ctx.me
        assert (me.kind, me.name, me.address) == ("planner", "main", "chat:Trip%201/planner:main")
        assert (me.parent.name, me.root.kind, me.root.parent) == ("Trip 1", "inbox", None)
        assert (me.ancestor("chat"), me.ancestor("inbox")) == (me.parent, me.root)
        assert me.ancestor("planner") is None
        assert [kind for kind, _ in me.parent_path] == ["inbox", "chat"]
        assert await me.root.has("chat", "Trip 1")
        assert [info.agent for info in await me.root.list()] == [me.parent]
        walked = [(info.agent, info.status) for info in await me.root.walk()]
        assert walked == [(me.parent, "running"), (me, "running")]
        seen.append(me.id)
        return "checked"

    for thread in "ttu":
        report = await run(tree(planner), scripted(), "Trip 1", thread=thread)
        assert texts(report["transcript"])[-1] == "checked"
    assert seen[0] == seen[1] != seen[2]
    assert [(c["kind"], c["depth"]) for c in report["children"]] == [
        ("retained", 1),
        ("retained", 2),
    ]


async def test_one_name_under_two_chats_or_threads_has_separate_storage():
    async def planner(ctx):
        ctx.storage["turns"] = ctx.storage.get("turns", 0) + 1
        return ctx.storage["turns"]

    counts = []
    for thread, chat in ("ta", "ta", "tb", "ua", "ta"):
        report = await run(tree(planner), scripted(), chat, thread=thread)
        counts.append(texts(report["transcript"])[-1])
    assert counts == ["1", "2", "1", "1", "3"]


async def test_no_other_agent_reads_an_agents_storage_or_a_retained_agents_state():
    async def parent(ctx):
        ctx.storage["mine"] = 1
        ctx.set("key", 1)
        helper = await ctx.run("peeks")
        below = await (await ctx.me.child("peeks", "x")).ask("hi")
        del ctx.storage["mine"]
        return [helper.value, below.value, dict(ctx.storage)]

    async def peeks(ctx):
        return [list(ctx.storage), list(ctx.state)]

    team = Python(
        "parent", parent, agents=["peeks"], retains=[Python("peeks", peeks)], output="out"
    )
    assert (await run(team, scripted()))["state"]["out"] == [[[], ["key"]], [[], []], {}]


async def test_one_name_under_two_chats_has_separate_history():
    model = scripted()
    await tell(INBOX, model, "chat:a/planner:main", "for a")
    await tell(INBOX, model, "chat:b/planner:main", "for b")
    assert model.heard("planner") == ["for b"]


async def test_after_a_restart_only_the_planners_own_request_holds_its_earlier_turn():
    model = two_level_script()
    await tell(INBOX, model, address_of(PLANNER), "a private word")
    await run(INBOX, model, "public", thread="t")
    assert model.heard("planner") == ["a private word", "private draft", "plan"]
    assert model.heard("researcher") == ["look"]
    assert model.heard("chat") == ["one", "", "second plan", "ok"]
    assert model.heard("inbox") == ["public", "", "reported"]


async def test_two_callers_at_once_get_one_agent_that_takes_their_messages_in_turn():
    chat = agent("chat")
    arms = Parallel("p", [agent(name, retains=[chat]) for name in "ab"])
    model = scripted(**{name: [calling(ask("chat", "x", name)), "end"] for name in "ab"})
    model.replies |= scripted(chat=["first reply", "second"]).replies
    model.delays["chat"] = 300
    report = await run(arms, model)
    first, reply, second = model.heard("chat")
    assert ({first, second}, reply) == ({"a", "b"}, "first reply")
    assert child(report, "chat:x")["parent"] is None


@pytest.mark.parametrize("whom", ["parent", "root", "me"])
async def test_an_ask_that_would_deadlock_is_a_clear_error(whom):
    async def planner(ctx):
        await (ctx.me if whom == "me" else getattr(ctx.me, whom)).ask("Are you there?")

    report = await run(tree(planner), scripted(), "trip")
    assert (
        "would wait for ever: chat:trip/planner:main waits for" in texts(report["transcript"])[-1]
    )


async def test_an_idle_ancestor_can_be_asked_and_a_post_waits_for_its_next_step():
    async def planner(ctx):
        await ctx.me.root.post("fyi")
        return await ctx.me.parent.ask("help")

    team = agent("inbox", retains=[agent("chat", retains=[Python("planner", planner)])])
    model = scripted(chat="helped")
    report = await tell(team, model, address_of(PLANNER))
    assert (child(report, "planner:main")["result"], list(model.requests)) == ("helped", ["chat"])
    await run(team, model, "one", "two", thread="t")
    assert model.heard("inbox") == ["one", "[chat:trip/planner:main] posted:\nfyi", "ok", "two"]


async def test_an_agent_cannot_delete_or_create_above_itself():
    async def planner(ctx):
        for forbidden in (
            ctx.me.parent.delete,
            ctx.me.abort,
            lambda: ctx.me.root.child("chat", "x"),
        ):
            with pytest.raises(CockpitError, match="Only an ancestor"):
                forbidden()
        return "refused"

    assert texts((await run(tree(planner), scripted(), "trip"))["transcript"])[-1] == "refused"


async def test_a_first_start_that_fails_leaves_nothing_and_a_later_failure_keeps_the_agent():
    model = scripted(planner=failing("boom", "half"))
    report = await tell(INBOX, model, address_of(PLANNER), "forgettable")
    assert (report["error"], report["children"]) == ("boom", [])
    assert b"forgettable" not in journal_bytes()
    model = scripted(planner=["fine", failing("boom")])
    await tell(INBOX, model, address_of(PLANNER))
    assert statuses(await tell(INBOX, model, address_of(PLANNER))) == [
        ("chat:trip", "complete"),
        ("planner:main", "failed"),
    ]


async def test_a_guard_changes_or_refuses_for_every_caller_and_a_refusal_touches_nothing():
    callers = []

    def guard(request):
        callers.append(request.caller)
        if request.name == "secret" or request.text == "wake up":
            raise PermissionError("Not that one.")
        return request.text.upper()

    team = agent("inbox", retains=INBOX.retains, guard=guard)
    model = scripted(
        inbox=[calling(ask("chat", "secret")), calling(ask("chat", "ok", "hi")), "end"]
    )
    report = await run(team, model, thread="t")
    assert "refused 'chat:secret': PermissionError: Not that one." in model.heard("inbox")[2]
    assert ([c["name"] for c in report["children"]], model.heard("chat")) == (["chat:ok"], ["HI"])
    before = stored("t")
    for address, text in (("chat:secret/planner:x", "hi"), ("chat:ok", "wake up")):
        with pytest.raises(CockpitError, match="Not that one"):
            await tell(team, model, address, text)
    assert (stored("t"), callers) == (before, ["", "", "user", "user"])


async def test_a_wrong_root_kind_or_address_says_what_there_is():
    await tell(INBOX, scripted(), "chat:trip")
    with pytest.raises(CockpitError, match=r"whose root is 'inbox', not 'chat'\. Run that team"):
        await tell(INBOX.retains[0], scripted(), "planner:x")
    with pytest.raises(CockpitError, match=r"no agents of the kind 'planner'\. Choose from: chat"):
        await tell(INBOX, scripted(), "planner:x")
    with pytest.raises(CockpitError, match="These exist: chat:trip"):
        await tell(INBOX, scripted(), "chat:tirp", create=False)


@pytest.mark.parametrize(
    "name", ["a/b", "a:b", " a b ", "..", "../../x", "👩‍🔬", "%2F", "a|b", "#!*"]
)
async def test_any_printable_name_works_exactly_as_given(name, tmp_path):
    assert parse_address(address_of((retained("chat", name),)))[0].id == name
    model = scripted(inbox=[calling(ask("chat", name)), "end"])
    await run(INBOX, model, thread="t")
    await tell(INBOX, model, address_of((retained("chat", name),)), "again", create=False)
    assert model.heard("chat") == ["Hello.", "ok", "again"]
    assert {path.name for path in tmp_path.iterdir()} <= {"home"}


@pytest.mark.parametrize("name", ["", " ", "a\nb", "\0", "\x1b[2J", "\ud83d", "x" * 201, 7])
async def test_any_other_name_is_refused_at_once(name):
    model = scripted(inbox=[calling(ask("chat", name)), "end"])
    assert (await run(INBOX, model))["children"] == []
    assert "cannot name an agent" in model.heard("inbox")[-1]


@pytest.mark.parametrize("wipe", [False, True])
async def test_a_running_subtree_is_aborted_or_deleted(wipe):
    async def planner(ctx):
        ctx.storage["turns"] = [*ctx.storage.get("turns", []), "stored secret"]
        await ctx.run("writer")
        return len(ctx.storage["turns"])

    planners = Python("planner", planner, agents=[agent("writer")])
    team = agent("inbox", retains=[agent("chat", retains=[planners])])
    model = scripted(
        inbox=[calling(ask("chat", "trip")), "end"],
        chat=calling(ask("planner", "main", "spoken secret")),
        writer="streamed secret words",
    )
    reached, release = model.hold("writer", 2)
    async with Session(team, model, "t") as session:
        turn = session.start()
        await reached.wait()
        await until(lambda: b"streamed secret" in journal_bytes())
        if wipe:
            await session.driver.delete(PLANNER[:1])
            await session.driver.delete(PLANNER[:1])
        else:
            await session.order(session.driver.stop, PLANNER[:1])
        await turn
    assert model.heard("inbox")[-1].endswith("It was deleted." if wipe else "It was aborted.")
    assert [status for _, status in statuses(session.report)] == ([] if wipe else ["cancelled"] * 2)
    assert (b"secret" in journal_bytes()) != wipe
    async with Session(team, model, "t") as reopened:
        assert reopened.report == session.report
    release.set()
    again = await tell(team, model, address_of(PLANNER))
    assert child(again, "planner:main")["result"] == ("1" if wipe else "2")


async def test_a_parent_deletes_a_child_that_it_is_waiting_for():
    model = scripted()
    reached, _ = model.hold("chat")

    async def inbox(ctx):
        chat = await ctx.me.child("chat", "x")
        asking = asyncio.ensure_future(chat.ask("hi"))
        await reached.wait()
        await chat.delete()
        return [(await asking).failed, await ctx.me.has("chat", "x")]

    report = await run(Python("inbox", inbox, retains=[agent("chat")]), model)
    assert (texts(report["transcript"])[-1], report["children"]) == ("[true, false]", [])


async def test_the_user_can_speak_to_a_retained_agent_during_a_run():
    model = scripted()
    reached, release = model.hold("inbox")
    async with Session(INBOX, model) as session:
        turn = session.start()
        await reached.wait()
        await session.driver.send("aside", PLANNER, create=True)
        await until(lambda: "planner" in model.requests)
        release.set()
        await turn
    assert texts(child(session.report, "planner:main")["messages"]) == ["aside", "ok"]


async def test_an_approval_inside_a_retained_agent_pauses_and_resumes():
    def book() -> str:
        return "booked"

    team = agent("inbox", retains=[agent("chat", tools=[book], confirm=["book"])])
    model = scripted(inbox=[calling(ask("chat", "x")), "end"], chat=[calling(call("book")), "done"])
    (question,) = (await run(team, model, thread="t"))["pending"]
    report = await resume(team, model, "t", {question["id"]: Answer()})
    assert (report["outcome"], model.heard("inbox")[-1]) == ("success", "done")
    assert len(model.requests["chat"]) == 2


@pytest.mark.parametrize("slower", ["planner", "researcher"])
async def test_after_an_outage_the_parent_collects_finished_children_and_the_rest_go_on(slower):
    broken = two_level_script()
    for name in ("inbox", "chat"):
        broken.replies[name] = [broken.replies[name][0], failing("down")]
    broken.replies["researcher"] = [failing("down", "Looking")]
    _, release = broken.hold(slower)
    async with Session(INBOX, broken, "t") as session:
        turn = session.start()
        await until(lambda: session.has_tool_result)
        release.set()
        await turn
    model = two_level_script()
    report = await resume(INBOX, model, "t")
    assert (report["outcome"], list(model.requests)) == ("success", ["researcher", "chat", "inbox"])
    assert model.heard("chat") == ["one", "", "private draft", "ok"]


async def test_cut_off_after_every_write_with_racing_callers_nothing_is_redone():
    arms = Parallel("p", [agent(name, retains=INBOX.retains) for name in "ab"])
    team = Sequence("s", [arms, agent("last")])

    def script():
        model = two_level_script()
        callers = scripted(**{name: [calling(ask("chat", "trip", name)), "end"] for name in "ab"})
        model.replies |= callers.replies
        return model

    with noting_writes() as writes:
        whole = await run(team, script())
    for cut in range(1, len(writes)):
        name = f"cut{cut}"
        model = script()
        rewound(writes[:cut], name, "s")
        finished = sum("instruction" in step.input_hashes for step in stored(name)[1])
        report = await resume(team, model, name)
        assert finished + sum(map(len, model.requests.values())) == len(whole["requests"])
        assert (report["outcome"], sorted(statuses(report))) == ("success", sorted(statuses(whole)))
        planner = texts(child(report, "planner:main")["messages"])
        assert planner == ["plan", "private draft", "plan", "second plan"]


async def test_stopping_a_caller_ends_the_turn_that_it_asked_for_and_that_holds_on_resuming():
    team = Sequence("s", [Parallel("p", [agent("a", retains=[agent("chat")])]), agent("last")])
    model = scripted(a=[calling(ask("chat", "x")), "end"], last=failing("down"))
    reached, _ = model.hold("chat")
    async with Session(team, model, "t") as session:
        turn = session.start()
        await reached.wait()
        await session.order(session.driver.stop, session.branch("a"))
        await turn
    later = scripted()
    report = await resume(team, later, "t")
    assert statuses(report) == [("a", "cancelled"), ("chat:x", "cancelled")]
    assert (report["outcome"], list(later.requests)) == ("success", ["last"])


async def test_a_run_addressed_to_a_retained_agent_resumes_there():
    model = scripted(planner="one two")
    reached, release = model.hold("planner", 1)
    async with Session(INBOX, model, "t") as session:
        turn = asyncio.create_task(session.driver.send("hi", PLANNER, create=True))
        await reached.wait()
    await turn
    release.set()
    report = await resume(INBOX, model, "t")
    assert texts(child(report, "planner:main")["messages"]) == ["hi", "one two"]
    assert (report["outcome"], list(model.requests)) == ("success", ["planner"])


async def test_a_child_made_from_python_whose_first_turn_met_an_outage_is_made_again():
    async def inbox(ctx):
        return await (await ctx.me.child("chat", "x")).ask("hi")

    team = Python("inbox", inbox, retains=[agent("chat")])
    failed = await run(team, scripted(chat=failing("down")), thread="t")
    assert (failed["outcome"], failed["children"]) == ("error", [])
    report = await resume(team, scripted(chat="back"), "t")
    assert (report["error"], child(report, "chat:x")["result"]) == (None, "back")
