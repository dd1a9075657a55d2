import json
import sys
from pathlib import Path

import psutil

from agent_cockpit import Answer, McpServer, Team, load_team
from tests.support import agent, call, calling, resume, run, scripted

COMMAND = [sys.executable, str(Path(__file__).with_name("mcp_server.py"))]


async def test_a_stdio_servers_tools_are_offered_called_and_closed(folder, monkeypatch, capfd):
    monkeypatch.setenv("PASSED", "yes")
    monkeypatch.setenv("KEPT", "yes")
    servers = {"harbour": {"command": COMMAND, "env": ["PASSED"]}}
    agents = {"a": {"instruction": "x", "mcp": ["harbour"]}}
    Path("team.yaml").write_text(json.dumps({"root": "a", "mcp": servers, "agents": agents}))
    first = calling(call("depth", berth=2), call("depth", berth="deep"))
    model = scripted(a=[first, calling(call("crash")), calling(call("about")), "end"])
    await run(load_team("team.yaml"), model)
    spec = model.requests["a"][0].tools[0]
    assert (spec.description, spec.parameters["required"]) == ("The depth at a berth.", ["berth"])
    good, wrong, _, crashed, _, about = model.heard("a")[2:]
    assert (good, wrong[:6]) == ("4 m", "Error:")
    assert "died during the call" in crashed
    pid, *environment = about.split()
    assert (environment, psutil.pid_exists(int(pid))) == (["yes", "None"], False)
    assert "starting" not in capfd.readouterr().err


async def test_an_mcp_tool_can_wait_for_approval_across_processes():
    team = Team(agent("a", mcp=["h"], confirm=["depth"]), mcp={"h": McpServer(COMMAND)})
    model = scripted(a=[calling(call("depth", berth=1)), "end"])
    (question,) = (await run(team, model, thread="t"))["pending"]
    await resume(team, model, "t", {question["id"]: Answer()})
    assert model.heard("a")[-1] == "2 m"


async def test_a_server_that_does_not_start_or_lacks_a_confirmed_tool_is_named():
    for command, confirm, said in (
        ([sys.executable, "-c", "raise SystemExit('no licence')"], [], "no licence"),
        (["no-such-program"], [], "'h' did not start"),
        (COMMAND, ["dept"], "Did you mean 'depth'?"),
    ):
        team = Team(agent("a", mcp=["h"], confirm=confirm), mcp={"h": McpServer(command)})
        assert said in (await run(team, scripted()))["error"]
