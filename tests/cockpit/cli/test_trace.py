import json
import signal
import subprocess
import sys

import pytest

from agent_cockpit.app.screens.tracing import OutputScreen
from agent_cockpit.app.tracing import TraceApp
from agent_cockpit.core.sources.otel.program import Program
from agent_cockpit.core.sources.otel.session import Session
from agent_cockpit.core.store.sqlite import SqliteJournal
from tests.spans import DELEGATION, chat, export, folded
from tests.support import child, report_of, stored, texts, until

COCKPIT = [sys.executable, "-m", "agent_cockpit"]
SENDS_EACH_LINE = """
import os, sys, urllib.request
url = os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] + "/v1/traces"
for line in sys.stdin:
    request = urllib.request.Request(url, line.encode(), {"Content-Type": "application/json"})
    print("sent:", urllib.request.urlopen(request).status)
sys.exit(int(sys.argv[1]))
"""


def trace(*arguments, typed=""):
    command = [*COCKPIT, "trace", *arguments]
    return subprocess.run(command, input=typed, capture_output=True, text=True)


def test_the_program_reads_the_input_and_gives_the_status_but_stays_off_the_report():
    typed = json.dumps(export(*DELEGATION))
    done = trace("--json", "--", sys.executable, "-c", SENDS_EACH_LINE, "7", typed=typed)
    assert done.returncode == 7
    assert "sent: 200" in done.stderr
    report = json.loads(done.stdout)
    assert report["source"] == "otel"
    assert child(report, "scout")["status"] == "complete"
    assert folded(stored("tides")[0])["transcript"] == report["transcript"]


def test_ctrl_c_reaches_the_program_and_silence_gets_advice():
    program = "import time; print('ready'); time.sleep(100)"
    command = [*COCKPIT, "trace", "--", sys.executable, "-c", program]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr.readline() == "ready\n"
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert process.returncode == 130
    assert "Agent.instrument_all()" in said


def test_a_command_that_does_not_exist_is_a_clear_error():
    done = trace("--", "no-such-program")
    assert done.returncode == 2
    assert "Cannot run 'no-such-program'" in done.stderr


@pytest.fixture
def ctrl_c_works():
    """A suite that is started in the background ignores it, and so would the program."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c_works")
async def test_the_app_types_to_the_program_folds_again_and_lists_conversations(tmp_path):
    log = tmp_path / "output.log"
    program = Program([sys.executable, "-c", SENDS_EACH_LINE, "0"], log)
    session = Session(SqliteJournal(), program)
    await session.start("127.0.0.1", 0)
    app = TraceApp(session)

    def names():
        return [each.name for each in app.view.children.all]

    try:
        async with app.run_test() as pilot:
            await until(lambda: app.prompt.has_focus)
            app.prompt.put(json.dumps(export(*DELEGATION[:2])))
            await pilot.press("enter")
            await until(lambda: names() == ["agent (provisional)"])
            program.type_line(json.dumps(export(*DELEGATION[2:])))
            await until(lambda: names() == ["scout"])

            await pilot.press("ctrl+o")
            program.type_line(json.dumps(export(chat("c9", "", 9, 10, "Hi.", "Yo.", trace="bb"))))
            await until(lambda: app.screen.choices.option_count == 3)
            await pilot.press("down", "enter")
            await until(lambda: app.run_driver.about.thread == "tides")
            assert texts(report_of(app.view)["transcript"], "user") == ["Tides?"]

            await pilot.press("ctrl+o", "enter")
            await until(lambda: isinstance(app.screen, OutputScreen))
            await pilot.press("escape", "ctrl+c")
            await until(lambda: program.status == 130)
    finally:
        await session.close()
    assert "sent: 200" in log.read_text()
