"""The app shows what happened: visits, writers, cost, removed messages and allowed decisions."""

from agent_cockpit.app.comparison import ComparisonApp
from agent_cockpit.core import events as ev
from agent_cockpit.core.analysis.diff.comparison import compare
from agent_cockpit.core.driver import Answer, InputForm
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.messages import Message, Usage
from agent_cockpit.core.view.run_view import RunView
from tests.cockpit.app.willing import Willing, WillingDriver
from tests.scenes import drawn, lines, running, screen_text
from tests.support import says, until


async def tell(pilot, *events):
    for event in events:
        pilot.app.run_driver.emit(event)
    await drawn(pilot)


def reply(id, author, usage):
    return ev.MessageDone(message=Message(id, "assistant", author, f"{id}.", usage=usage))


async def test_a_removed_message_and_one_that_code_wrote_never_read_as_the_users_conversation():
    async with running(Willing()) as pilot:
        await pilot.press("W")
        await tell(
            pilot,
            says("A rash draft.", id="draft", author="writer"),
            ev.MessageDone(message=Message("note", "user", "critic", "Try again.")),
            ev.MessageDone(message=Message("rule", "system", text="Be kind.")),
            ev.MessagesRemoved(message_ids=("draft",), why="removed"),
        )
        shown = lines(pilot.app.panes.reader.parent_pane)
    assert "writer  removed from the conversation" in shown
    assert "╎ A rash draft." in shown
    assert "From critic  in the user's role" in shown
    assert "system  system message" in shown
    assert shown.count("You") == 1


async def test_a_visit_shows_its_input_and_writes_and_the_state_says_who_wrote_last():
    async with running(Willing()) as pilot:
        await tell(
            pilot,
            ev.VisitStarted(visit_id="1", name="sound", input={"port": "Dover"}),
            ev.VisitEnded(visit_id="1", ending="complete", wrote={"depth": "5.9 m"}),
            ev.StateSynced(values={"depth": "5.9 m"}),
            ev.VisitStarted(visit_id="2", name="chart"),
            ev.VisitEnded(visit_id="2", ending="failed", error="KeyError: 'scale'"),
        )
        await pilot.press("V")
        await drawn(pilot)
        for text in ("2 visits", '"port": "Dover"', "Wrote depth", "5.9 m"):
            assert text in screen_text(pilot.app)
        await pilot.press("down")
        await drawn(pilot)
        assert "KeyError: 'scale'" in lines(pilot.app.screen.query_one("#details"))
        await pilot.press("escape", "s")
        await drawn(pilot)
        assert "depth  last written by sound" in lines(pilot.app.panes.reader.state_pane)


async def test_the_cost_tables_say_which_figures_lack_a_part():
    async with running(Willing()) as pilot:
        await tell(
            pilot,
            reply("one", "writer", Usage(100, 20, cost=0.5, model="large")),
            reply("two", "critic", Usage(10, 2, model="home-made")),
            ev.Spent(author="writer", usage=None),
        )
        await pilot.press("$")
        await drawn(pilot)
        rows = [line.split() for line in lines(pilot.app.screen.query_one("#cost"))]
    assert ["writer", "2", "≥100", "≥0", "≥20", "≥0", "≥$0.5000"] in rows
    assert ["critic", "1", "10", "0", "2", "0", "?"] in rows
    assert ["home-made", "1", "10", "0", "2", "0", "?"] in rows


async def test_an_approval_shows_its_description_and_offers_only_its_own_decisions():
    asked = ev.Asked(
        question_id="drop",
        question="Run drop_table?",
        kind="approval",
        args={"name": "users"},
        description="This cannot be undone.",
        decisions=("reject", "respond"),
    )
    async with running(Willing()) as pilot:
        await tell(pilot, asked)
        await pilot.press("a", "ctrl+y")
        await drawn(pilot)
        shown = screen_text(pilot.app)
        assert "This cannot be undone." in shown
        assert "Press ctrl+n to deny or ctrl+t to give its result." in shown
        assert pilot.app.run_driver.answers == []
        await pilot.press("ctrl+t")
        await pilot.press(*"gone", "ctrl+s")
        await until(lambda: pilot.app.run_driver.answers)
        assert pilot.app.run_driver.answers == [Answer(text="gone")]


async def test_an_input_opens_on_its_template_and_is_sent_only_once_it_fits(monkeypatch):
    sent = []

    async def input_form(_):
        return InputForm({"topic": ""}, None, takes_text=False)

    async def check_input(_, value):
        if not value["topic"]:
            raise InputError("topic is empty.")

    async def send_input(_, value):
        sent.append(value)

    for method in (input_form, check_input, send_input):
        monkeypatch.setattr(WillingDriver, method.__name__, method, raising=False)
    async with running(Willing()) as pilot:
        await pilot.press("I")
        await until(lambda: '"topic": ""' in screen_text(pilot.app))
        await pilot.press("ctrl+s")
        await until(lambda: "topic is empty." in screen_text(pilot.app))
        assert sent == []
        pilot.app.screen.editor.text = '{"topic": "tides"}'
        await pilot.press("ctrl+s")
        await until(lambda: sent)
    assert sent == [{"topic": "tides"}]


async def test_a_comparison_opens_at_its_cause_and_a_key_goes_to_the_next_difference():
    views = []
    for port, depth in (("Dover", "deep"), ("Calais", "shallow")):
        views.append(RunView())
        filler = [says(f"Line {number}.", id=str(number)) for number in range(60)]
        question = says(f"Sound {port}.", id="asked", role="user")
        for event in (*filler, question, says(f"It is {depth}.", id="told")):
            views[-1].apply(event)
    app = ComparisonApp(compare(*views), "monday", "tuesday")
    async with app.run_test(size=(80, 24)) as pilot:
        await until(lambda: "Difference 1 of 2" in screen_text(app))
        shown = screen_text(app)
        assert "▸ 60 equal parts" in shown
        assert "◆ cause: your message" in shown
        assert any("Dover" in line and "Calais" in line for line in shown.splitlines())
        await pilot.press("n", "o")
        await until(lambda: "Line 59." in screen_text(app))
        assert "Difference 2 of 2" in screen_text(app)
        assert "It is shallow." in screen_text(app)
