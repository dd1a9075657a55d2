"""A traceback reaches the user by every way that a thread is shown."""

from dataclasses import replace
from io import StringIO

import pytest

from agent_cockpit.core import events as ev
from agent_cockpit.core.analysis.markdown import markdown_blocks
from agent_cockpit.core.analysis.search import search
from agent_cockpit.core.driver import About
from agent_cockpit.core.messages import Message
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.headless import Printer
from agent_cockpit.widgets.transcript.item_lines import ItemLines
from tests.support import call, fold, says

PLACE = 'File "tools.py", line 2, in price'
TRACEBACK = f"Traceback (most recent call last):\n  {PLACE}\nKeyError: '\x1b[2J'\n"
FAILURE = Message("r", "tool", text="KeyError", tool_call_id="c", failed=True, traceback=TRACEBACK)
CALL = says("", id="m", calls=[call("quote", "c")])
RESULT = ev.MessageDone(message=FAILURE)
WARNING = ev.Warned(warning="load raised KeyError", traceback=TRACEBACK)


def view_of(*events):
    view = RunView()
    for event in (ev.RunStarted(), *events):
        view.apply(event)
    return view


def test_the_report_has_it_apart_from_the_text_that_the_model_got():
    asked, answered = fold(CALL, RESULT)["transcript"]
    assert (answered["text"], answered["traceback"]) == ("KeyError", TRACEBACK)
    assert asked["traceback"] == ""


@pytest.mark.parametrize("order", [list, reversed])
def test_a_copy_of_the_result_that_lacks_it_does_not_lose_it(order):
    bare = ev.MessageDone(message=replace(FAILURE, traceback=""))
    assert fold(CALL, *order([RESULT, bare]))["transcript"][1]["traceback"] == TRACEBACK


@pytest.mark.parametrize("speech", [True, False])
def test_headless_output_has_it_once_on_standard_error(speech):
    out = StringIO()
    errors = StringIO()
    printer = Printer(RunView(), out, errors, speech=speech)
    corrected = ev.MessageDone(message=replace(FAILURE, text="KeyError: price"))
    for event in (ev.RunStarted(), CALL, RESULT, corrected):
        printer(event)
    assert errors.getvalue().startswith("quote raised:\nTraceback")
    assert errors.getvalue().count(PLACE) == 1
    assert "\x1b" not in errors.getvalue()
    assert PLACE not in out.getvalue()


def test_that_of_a_warning_follows_it_in_the_report_and_on_standard_error():
    assert fold(WARNING)["warnings"] == [f"load raised KeyError\n{TRACEBACK}"]
    errors = StringIO()
    Printer(RunView(), StringIO(), errors, speech=False)(WARNING)
    assert errors.getvalue().startswith("warning: load raised KeyError\nTraceback")


@pytest.mark.parametrize("events", [(CALL, RESULT), (WARNING,)])
def test_the_markdown_export_has_it_fenced(events):
    blocks = list(markdown_blocks(view_of(*events), About("cockpit", "t", "root")))
    assert blocks[-1].startswith("```text\nTraceback")
    assert PLACE in blocks[-1]


@pytest.mark.parametrize("events", [(CALL, RESULT), (RESULT,), (WARNING,)])
@pytest.mark.parametrize("unfolded", [True, False])
def test_the_transcript_shows_it_when_unfolded(events, unfolded):
    item = view_of(*events).parent.transcript.items[0]
    drawn = ItemLines(item, None, 80, lambda fold: unfolded, {})
    assert any(PLACE in strip.text for strip in drawn.lines) == unfolded


def test_search_finds_it():
    (hit,) = search(view_of(CALL, RESULT), "tools.py")
    assert hit.entry.id == "r"
