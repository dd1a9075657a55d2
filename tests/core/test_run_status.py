import pytest

from agent_cockpit.core import events as ev
from agent_cockpit.core import run_status
from agent_cockpit.core.run_status import RunState, RunStatus

START = ev.RunStarted()
RESUME = ev.RunStarted(resumed=True)
TOKEN = ev.Delta(message_id="m", text="hi")


def end(outcome):
    return ev.RunEnded(outcome=outcome)


def status_after(*events):
    status = RunStatus()
    for event in events:
        status.apply(event)
    return status


@pytest.mark.parametrize(
    ("events", "state"),
    [
        ([], RunState.NEW),
        ([ev.Warned(warning="before any run")], RunState.NEW),
        ([START, TOKEN], RunState.RUNNING),
        ([START, ev.Idled()], RunState.IDLE),
        ([START, ev.Idled(), ev.Idled()], RunState.IDLE),
        ([START, ev.Idled(), TOKEN], RunState.RUNNING),
        ([START, end("success"), TOKEN, ev.Idled()], RunState.FINISHED),
        ([START, end("error")], RunState.FAILED),
        ([START, end("error"), RESUME], RunState.RUNNING),
        ([START, end("interrupted")], RunState.PAUSED),
        ([START, end("interrupted"), end("aborted")], RunState.STOPPED),
        ([START, end(None)], RunState.ENDED),
    ],
)
def test_the_state_follows_from_the_events(events, state):
    assert status_after(*events).state is state


def test_a_resumed_run_counts_once_and_loses_its_outcome():
    status = status_after(START, end("success"), START, end("error"), RESUME)
    assert status.runs == 2
    assert status.starts == 3
    assert status.outcome is None


def test_only_an_unfinished_run_can_be_resumed():
    assert status_after(START, end("error")).refusal("resume", is_busy=False) is None
    for status in (status_after(), status_after(START, end("success"))):
        assert status.refusal("resume", is_busy=False) == run_status.NOTHING_TO_RESUME


def test_a_busy_run_takes_orders_but_no_new_message():
    status = status_after(START)
    assert status.refusal("stop", is_busy=True) is None
    assert status.refusal("send", is_busy=True) == run_status.STILL_WORKING


def test_an_order_to_a_paused_run_says_to_resume_it():
    paused = status_after(START, end("interrupted"))
    assert paused.refusal("steer", is_busy=False) == "Nothing is running. Resume the run first."
    assert status_after().refusal("steer", is_busy=False) == "Nothing is running."
