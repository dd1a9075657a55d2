from agent_cockpit.core import events as ev
from agent_cockpit.core.analysis.timeline import Axis
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.tape import Tape
from tests.support import call, result, says, subgraph


def test_a_childs_bar_has_its_queueing_its_tool_call_and_its_wait_for_the_user():
    view = RunView()
    branch = subgraph("a")
    for event in (
        ev.RunStarted(time=100),
        ev.Progress(branch=branch, queued=True, time=101),
        says("", branch, "m", calls=[call("f", "c")], time=103),
        ev.Asked(branch=branch, question_id="q", question="?", time=104),
        ev.Answered(question_id="q", answer="approved", time=107),
        ev.Progress(time=108),
        result("c", branch=branch),
    ):
        view.apply(event)
    axis = Axis(view, now=110)
    spans = {(start, end, doing) for start, end, doing in axis.spans(view.children.all[0])}
    assert axis.length == 10
    assert {(1, 3, "queued"), (3, 8, "tool"), (4, 7, "waiting"), (7, 10, "running")} <= spans


def test_playing_keeps_the_pace_and_skips_long_silences():
    tape = Tape()
    for time in (0, 0.25, 0.5, 3600, 3600.5):
        tape.append(ev.Progress(time=time))
    assert tape.play(1, 0.375) == (2, 0.125)
    assert tape.play(3, 1.25) == (4, 0.25)
