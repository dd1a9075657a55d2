import subprocess
from pathlib import Path

import pytest

import agent_cockpit
from tests.servers.attached import FINDING
from tests.servers.conftest import ENVS, HERE, SCRIPTED, environment
from tests.support import child, reported, texts


@pytest.mark.real_server
def test_a_graph_in_the_users_process_is_recorded_with_one_line(tmp_path):
    package = Path(agent_cockpit.__file__).parent.parent
    settings = environment(tmp_path) | {"PYTHONPATH": f"{SCRIPTED}:{package}"}
    command = [ENVS / "langgraph/bin/python", HERE / "langgraph/in_process.py", tmp_path / "run"]
    subprocess.run(command, env=settings, check=True)

    replayed = reported("replay", tmp_path / "run")
    assert replayed["outcome"] == "success"
    assert child(replayed, "research")["attribution"] == "exact"
    assert texts(child(replayed, "research")["messages"], "assistant") == [FINDING]
