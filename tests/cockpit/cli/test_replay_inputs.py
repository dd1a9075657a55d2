import asyncio

from agent_cockpit.core.sources.files.driver import FileDriver
from agent_cockpit.core.view.run_view import RunView
from tests.core.sources.replaying import recording
from tests.support import cockpit, reported, until


def test_a_pipe_gives_what_its_file_gives():
    path = recording("adk/seed-workflow")
    piped = reported("replay", "-", input=path.read_text())
    whole = reported("replay", path)
    assert piped | {"thread": ""} == whole | {"thread": ""}


def test_files_of_two_formats_are_refused_together():
    done = cockpit("replay", recording("adk/seed-workflow"), recording("ag_ui/nested"))
    assert (done.returncode, "one at a time" in done.stderr) == (2, True)


async def test_a_growing_file_is_followed(tmp_path):
    raw = recording("ag_ui/nested").read_bytes()
    path = tmp_path / "run"
    view = RunView()
    path.write_bytes(raw[: len(raw) // 2])
    reading = asyncio.create_task(FileDriver([path], follow=True).open(view.apply))
    await until(lambda: view.children.counts["running"])
    with path.open("ab") as file:
        file.write(raw[len(raw) // 2 :])
    await until(lambda: view.outcome)
    assert (view.outcome, reading.done()) == ("success", False)
    reading.cancel()
