from contextlib import closing
from pathlib import Path

import pytest

from agent_cockpit import Agent, CockpitError, load_team
from agent_cockpit.testing.fixture import Cockpit

COMPATIBILITY = Path(__file__).parents[2] / "compatibility"


@pytest.fixture
def cockpit(tmp_path):
    with closing(Cockpit(tmp_path / "own")) as fixture:
        yield fixture


def test_an_offline_fork_fails_its_test_with_the_difference(cockpit):
    first = cockpit.run(Agent("editor", "Merge."), "go", replies={"*": ["ok"]})
    assert cockpit.fork(Agent("editor", "Merge."), first, offline=True).output == "ok"
    with pytest.raises(AssertionError, match=r"recorded: Merge\.\n  now:      Cut\."):
        cockpit.fork(Agent("editor", "Cut."), first, offline=True)


def test_a_fork_of_an_export_can_be_answered_and_calls_no_server_unasked(cockpit, folder):
    export = COMPATIBILITY / "export-2.jsonl"
    run = cockpit.fork(load_team(COMPATIBILITY / "team-1.yaml"), export)
    assert len(run.report["fork"]["reused"]) >= len(run.report["requests"])
    assert run.approve().outcome == "success"
    with pytest.raises(CockpitError, match="has no replies"):
        cockpit.fork(Agent("editor", "Merge.", model="openai:gpt-5-mini"), export)
