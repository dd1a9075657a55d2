import json
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from agent_cockpit import Answer, McpServer, Team, load_team
from agent_cockpit.core.engine.tools.acceptable import acceptable_name, acceptable_schema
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


@pytest.fixture(scope="module")
def web_url():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        script = Path(__file__).with_name("mcp_web_server.py")
        command = [sys.executable, script, str(listener.fileno())]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as process:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
            process.kill()


async def test_an_http_server_gets_its_headers_and_its_image_arrives(web_url, monkeypatch):
    monkeypatch.setenv("CHARTS", "open-sesame")
    headers = {"Authorization": "Bearer ${CHARTS}"}
    server = McpServer(url=web_url, headers=headers, tools=["chart.*"], prefix="sea_")
    model = scripted(a=[calling(call("sea_chart_draw")), "end"])
    await run(Team(agent("a", mcp=["h"]), mcp={"h": server}), model)
    request = model.requests["a"][-1]
    assert [tool.name for tool in request.tools] == ["sea_chart_draw"]
    assert [file.media_type for file in request.messages[-1].attachments] == ["image/png"]


@pytest.mark.parametrize(
    ("headers", "said"),
    [({}, "401"), ({"Authorization": "${UNSET_HERE}"}, "UNSET_HERE is not set")],
)
async def test_an_http_server_that_cannot_be_used_says_why(web_url, headers, said):
    team = Team(agent("a", mcp=["h"]), mcp={"h": McpServer(url=web_url, headers=headers)})
    assert said in (await run(team, scripted()))["error"]


async def test_servers_that_share_a_tool_name_are_told_apart_and_still_confirmed(folder):
    server = {"command": COMMAND[0], "args": COMMAND[1:], "exclude": ["crash", "depth"]}
    servers = {name: server | {"env": {"PASSED": name}} for name in ("east", "west")}
    agents = {"a": {"instruction": "x", "mcp": ["east", "west"], "confirm": ["about"]}}
    Path("team.yaml").write_text(json.dumps({"root": "a", "mcp": servers, "agents": agents}))
    model = scripted(a=[calling(call("west_about")), "end"])
    (question,) = (await run(load_team("team.yaml"), model, thread="t"))["pending"]
    await resume(load_team("team.yaml"), model, "t", {question["id"]: Answer()})
    assert [tool.name for tool in model.requests["a"][0].tools] == ["east_about", "west_about"]
    assert model.heard("a")[-1].split()[1] == "west"


def test_a_name_is_made_short_plain_and_unique():
    assert acceptable_name("3d.view") == "_3d_view"
    assert acceptable_name("x" * 70, {"x" * 64}) == "x" * 62 + "_2"


def test_a_schema_becomes_one_object_whose_arrays_have_items():
    by_id = {"properties": {"ids": {"type": "array"}}, "required": ["ids"]}
    schema = {"oneOf": [{"$ref": "#/$defs/ById"}, {"properties": {"name": {}}}]}
    plain = acceptable_schema(schema | {"$defs": {"ById": by_id}})
    assert plain.keys() == {"type", "properties", "$defs"}
    assert plain["properties"] == {"ids": {"type": "array", "items": {}}, "name": {}}
