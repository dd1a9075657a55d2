from agent_cockpit import Parallel, Sequence
from agent_cockpit.core.analysis.sight import verdict, what_it_saw
from tests.core.sources.replaying import recording, view_of
from tests.support import DRIFT_EXAMPLE, Session, agent, call, calling, failing, scripted, task


def sight(view, name, number=-1):
    request = [each for each in view.requests.all if each.call.author == name][number]
    got, missed = what_it_saw(view, request)
    return request, [str(each.text) for each in got], {str(m.entry.text): m.why for m in missed}


async def after(team, model, *prompts):
    async with Session(team, model) as session:
        for prompt in prompts:
            await session.driver.send(prompt)
    return session.view


async def test_it_is_exactly_what_the_model_was_sent_in_every_turn():
    model = scripted(a=["a1", "a2", "a3"], b=failing("down"), end=["e1", "e2", "e3"])
    team = Sequence("s", [Parallel("p", [agent("a"), agent("b")]), agent("end")])
    view = await after(team, model, "one", "two", "three")
    for name in ("a", "end"):
        for number, sent in enumerate(model.requests[name]):
            request, got, _ = sight(view, name, number)
            assert (request.is_exact, request.instruction) == (True, sent.instruction)
            assert request.saw() == [message.id for message in sent.messages]
            assert len(got) == len(sent.messages)
    assert "down" in sight(view, "end")[1]


async def test_each_thing_that_it_missed_has_its_reason():
    def look() -> str:
        return "looked"

    a = agent("a", tools=[look], delegates=[agent("helper", tools=[look])])
    model = scripted(
        a=[calling(task("helper", "brief"), text="draft"), "a final"],
        helper=[calling(call("look"), text="inner"), "answer"],
        b="b final",
    )
    team = Sequence("s", [Parallel("p", [a, agent("b")]), agent("end")])
    view = await after(team, model, "one", "two")
    assert sight(view, "helper")[2]["one"] == "a delegate starts from its brief alone"
    assert sight(view, "b")[2]["a final"] == "on a sibling's branch"
    missed = sight(view, "a")[2]
    assert missed["inner"] == "inside a delegate, of which only the result returns"
    assert "answer" not in missed
    assert "only the final reply" in sight(view, "end")[2]["draft"]


async def test_for_adk_it_is_worked_out_and_says_so():
    view = await view_of(recording("adk/nested-parallel"))
    request, got, missed = sight(view, "reducer")
    assert not request.is_exact
    assert [text.split()[0] for text in got] == ["MK-lead"]
    whys = {text.split()[0]: why for text, why in missed.items()}
    assert whys["MK-solo"] == "on a sibling's branch"
    assert whys["MK-worker-one"] == "on a branch below, which only the root sees"
    assert not sight(view, "editor")[2]


async def test_an_adk_task_agent_sees_only_its_own_scope():
    _, got, _ = sight(await view_of(recording("adk/task-tool.json")), "booker")
    assert [text.split()[0] for text in got] == ["MK-booker-question", "MK-user-t2"]


async def test_the_work_of_an_arm_is_kept_apart_by_design_and_is_no_miss():
    def look_up() -> str:
        return "5.9 m"

    team = Sequence("s", [Parallel("p", [agent("a", tools=[look_up])]), agent("editor")])
    async with Session(team, scripted(a=[calling(call("look_up")), "Deep."])) as session:
        await session.driver.send("go")
    request = session.view.requests.all[-1]
    sight = what_it_saw(session.view, request)
    assert [each.is_by_design for each in sight.missed] == [True, True]
    assert verdict(request, sight) == "It missed nothing that was meant for it."


async def test_an_arms_answer_that_the_next_agent_lacks_is_a_real_miss():
    view = await view_of(recording(DRIFT_EXAMPLE))
    request = view.requests.all[-1]
    assert verdict(request, what_it_saw(view, request)) == "It missed at least 1 message."
