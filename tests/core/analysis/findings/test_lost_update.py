import pytest

from agent_cockpit import Parallel, Sequence
from agent_cockpit.core import events as ev
from tests.core.analysis.findings.scenes import arm, evidence
from tests.support import agent, run, scripted, tool_child

NORTH = arm("north")
SOUTH = arm("south")


def one_step(scene, north, south, kept, before=None):
    scene.state(notes=before)
    scene.node("north", 1, notes=north)
    scene.node("south", 1, notes=south)
    scene.state(notes=kept)


def test_it_shows_the_value_that_was_lost_and_the_one_that_was_kept(scene):
    one_step(scene, ["cold"], ["warm"], kept=["warm"])
    finding = scene.only("lost-update")
    assert finding.agents == ("north", "south")
    assert finding.state_key == "notes"
    assert evidence(finding) == ['Lost, from north: ["cold"]', 'Kept, from south: ["warm"]']


@pytest.mark.parametrize(
    ("north", "south", "kept", "before"),
    [
        ("cold", "warm", "cold", None),
        ("cold", "", "", None),
        ({"a": 1}, {"b": 2}, {"b": 2}, None),
        ({"/f": "cold", "/n": "n"}, {"/f": "warm"}, {"/f": "warm", "/n": "n"}, None),
        ({"/f": "edited"}, {"/f": "old"}, {"/f": "old"}, {"/f": "old"}),
    ],
)
def test_a_reducer_that_keeps_one_writers_value_loses_the_others(scene, north, south, kept, before):
    one_step(scene, north, south, kept, before)
    assert scene.rules() == ["lost-update"]


@pytest.mark.parametrize(
    ("north", "south", "kept", "before"),
    [
        (["cold"], ["warm"], ["cold", "warm"], []),
        (["cold"], ["cold", "warm"], ["cold", "warm"], []),
        ([], ["warm"], ["warm"], []),
        ("same", "same", "same", None),
        ("cold", "warm", "cold; warm", None),
        (3, 7, 7, 0),
        (True, False, True, False),
        ({"/a": "a"}, {"/b": "b"}, {"/a": "a", "/b": "b"}, {}),
        ("old", "new", "new", "old"),
        ({"at": "2026-01-01T10:00:00Z"}, *[{"at": "2026-01-01T10:00:01Z"}] * 2, None),
    ],
)
def test_nothing_is_lost_if_all_was_kept_equal_or_reduced(scene, north, south, kept, before):
    one_step(scene, north, south, kept, before)
    assert scene.rules() == []


def test_nodes_of_two_steps_write_in_turn_though_no_state_came_between(scene):
    scene.node("draft", 1, text="first")
    scene.node("edit", 2, text="second")
    scene.state(text="second")
    assert scene.rules() == []


def arms_write(scene, *values):
    for number, value in enumerate(values):
        name = f"arm{number}"
        scene.says(name, "Done.", arm(name))
        scene.writes(name, arm(name), notes=value)
        scene.child_ends(arm(name))


def test_arms_that_overwrite_a_shared_key_give_one_finding_however_quick_each_is(scene):
    arms_write(scene, "cold", "warm", "wet")
    assert scene.only("lost-update").agents == ("arm0", "arm1", "arm2")


@pytest.mark.parametrize(
    "values",
    [
        ("NOK", "NOK"),
        (1, 2),
        (["a"], ["a", "b"]),
        ("a.", "a. b."),
        ({"a": "done", "b": "todo"}, {"a": "done", "b": "done"}),
    ],
)
def test_arms_that_agree_or_build_on_a_shared_value_lose_nothing(scene, values):
    arms_write(scene, *values)
    assert scene.rules() == []


def test_a_number_that_the_model_named_is_no_running_total(scene):
    for name, price in [("north", 120), ("south", 150)]:
        scene.calls(name, "set_price", branch=arm(name), price=price)
        scene.writes(name, arm(name), price=price)
    assert scene.rules() == ["lost-update"]


def test_stages_and_an_arm_after_its_owner_write_in_turn(scene):
    scene.writes("drafter", text="one")
    scene.writes("editor", text="two")
    scene.says("north", "Hm.", NORTH)
    scene.writes("north", NORTH, text="three")
    assert scene.rules() == []


def test_arms_of_two_rounds_of_a_loop_write_in_turn(scene):
    for writer in (NORTH, SOUTH):
        scene.says("north", "Hm.", NORTH)
        scene.says("south", "Hm.", SOUTH)
        scene.writes(writer[-1].name, writer, notes=writer[-1].name)
        scene.child_ends(NORTH)
        scene.child_ends(SOUTH)
    assert scene.rules() == []


def test_two_writes_of_a_file_are_one_finding_though_the_state_shows_them_too(scene):
    scene.calls("north", "write_file", branch=NORTH, path="/r.md", content="cold")
    scene.calls("south", "write_file", branch=SOUTH, path="/r.md", content="warm")
    one_step(scene, {"/r.md": "cold"}, {"/r.md": "warm"}, kept={"/r.md": "warm"})
    finding = scene.only("lost-update")
    assert "/r.md" in finding.message
    assert evidence(finding) == ["First, from north: cold", "Then, from south: warm"]


@pytest.mark.parametrize(
    "second",
    [
        {"path": "/other.md", "content": "warm"},
        {"path": "/r.md", "content": "cold and warm"},
        {"path": "/r.md", "content": "warm", "append": True},
        {"path": "/r.md", "content": "warm", "failed": True},
        {"path": "/r.md", "content": "warm", "result": "Cannot write: it exists."},
    ],
)
def test_a_write_that_replaces_nothing_loses_nothing(scene, second):
    scene.calls("north", "write_file", branch=NORTH, path="/r.md", content="cold")
    scene.calls("south", "write_file", branch=SOUTH, **second)
    assert scene.rules() == []


def test_delegates_that_run_one_after_the_other_write_a_file_in_turn(scene):
    for name in ("drafter", "editor"):
        scene.calls(name, "write_file", branch=tool_child(name), path="r.md", content=name)
        scene.child_ends(tool_child(name))
    assert scene.rules() == []


def test_arms_that_save_one_artifact_hide_each_others(scene):
    scene.add(ev.ArtifactSaved(branch=NORTH, author="north", name="map.png", version=0))
    scene.add(ev.ArtifactSaved(branch=SOUTH, author="south", name="map.png", version=1))
    assert scene.only("lost-update").agents == ("north", "south")


async def test_arms_of_a_team_that_share_an_output_lose_one():
    arms = [agent("north", output="notes"), agent("south", output="notes")]
    report = await run(Parallel("survey", arms), scripted(north="cold", south="warm"))
    (finding,) = report["findings"]
    assert (finding["rule"], finding["severity"]) == ("lost-update", "error")
    assert [each["text"] for each in finding["evidence"]] == ["cold", "warm"]
    assert "'output'" in finding["fix"]


async def test_a_key_that_each_arm_of_a_team_keeps_for_its_own_next_stage_is_not_lost():
    arms = [
        Sequence(f"{name}_line", [agent(name, output="draft"), agent(f"{name}_editor")])
        for name in ("north", "south")
    ]
    model = scripted(north="cold", south="warm", north_editor="a", south_editor="b")
    report = await run(Parallel("survey", arms), model)
    assert report["findings"] == []
