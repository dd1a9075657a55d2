"""`cockpit trace` around real programs, set up as the manual says."""

import json
import os
import subprocess
import sys

import pytest

from tests.servers.conftest import ENVS, HERE
from tests.support import child, texts

pytestmark = pytest.mark.real_server

LOOPBACK_ONLY = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
QUESTION = "How do tides work?"


def without_a_network():
    """Where the system allows it. Elsewhere the program still has no key to upload with."""
    try:
        tried = subprocess.run([*LOOPBACK_ONLY, "true"], capture_output=True)
    except FileNotFoundError:
        return []
    return LOOPBACK_ONLY if tried.returncode == 0 else []


def traced(name, *programs, **settings):
    command = [*(ENVS / name / "bin" / each for each in programs), HERE / name / "app.py"]
    cockpit = [sys.executable, "-m", "agent_cockpit", "trace", "--json", "--"]
    kept = {key: os.environ[key] for key in ("PATH", "COCKPIT_HOME")}
    done = subprocess.run(
        [*without_a_network(), *cockpit, *command],
        input=f"{QUESTION}\n",
        env=kept | settings,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr


@pytest.mark.parametrize(
    "command",
    [("pydantic_ai", "python"), ("openai_agents", "opentelemetry-instrument", "python")],
    ids=lambda command: command[0],
)
def test_a_real_framework_gives_its_transcript_children_and_exact_requests(command):
    report, _ = traced(*command)
    assert report["outcome"] == "success"
    assert texts(report["transcript"], "user") == [QUESTION]
    assert texts(report["transcript"], "assistant") == [
        "I'll ask for the history and the numbers.",
        "The Moon raises the tides, as Newton showed. In Fundy they reach 16 m.",
    ]
    assert child(report, "historian")["tool_call_id"] == "call_history"
    assert texts(child(report, "surveyor")["messages"], "tool") == ["16 m"]
    assert [request["exact"] for request in report["requests"]] == [True] * 5
    assert report["usage"]["complete"]
    assert report["findings"] == []


def test_hidden_content_leaves_the_tree_and_names_the_setting():
    hidden = {"OPENINFERENCE_HIDE_INPUTS": "true", "OPENINFERENCE_HIDE_OUTPUTS": "true"}
    report, said = traced("openai_agents", "opentelemetry-instrument", "python", **hidden)
    assert sorted(each["name"] for each in report["children"]) == ["historian", "surveyor"]
    assert "Unset OPENINFERENCE_HIDE_INPUTS" in said
