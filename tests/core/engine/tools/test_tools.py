import asyncio
import os
import threading
import uuid
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from agent_cockpit import CockpitError, idempotency_key
from agent_cockpit.core.engine.tools.files import list_files, read_file, search_files
from agent_cockpit.core.engine.tools.function import Tool, ToolError
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.messages import ToolCall
from tests.support import agent, call, calling, run, scripted


class Port(BaseModel):
    name: str


def tide(
    port: Port,
    days: Annotated[int, Field(description="How far ahead.")] = 1,
    unit: Literal["m", "ft"] = "m",
) -> dict:
    """Forecast the tide."""
    return {"port": port.name, "days": days, "unit": unit}


async def results_of(tools, *calls):
    model = scripted(a=[calling(*calls), "end"])
    assert (await run(agent("a", tools=tools), model))["outcome"] == "success"
    return model.heard("a")[2:]


def test_the_schema_comes_from_the_signature():
    spec = Tool(tide).spec
    assert (spec.name, spec.description) == ("tide", "Forecast the tide.")
    assert spec.parameters["required"] == ["port"]
    assert spec.parameters["properties"]["unit"]["enum"] == ["m", "ft"]
    assert spec.parameters["properties"]["days"] == {
        "type": "integer",
        "default": 1,
        "description": "How far ahead.",
    }


async def test_arguments_arrive_typed_and_results_leave_as_text():
    async def odd(json: int, /, _x: str = "", *, schema: bool = Field(False)) -> Port:
        return Port(name=f"{json + 1}{_x}{schema}")

    calls = call("tide", port={"name": "Saint John"}, days="2"), call("odd", json=1, _x="!")
    assert await results_of([tide, odd], *calls) == [
        '{"port": "Saint John", "days": 2, "unit": "m"}',
        '{"name": "2!False"}',
    ]


async def test_blocking_tools_run_at_once_and_off_the_event_loop():
    everyone = threading.Barrier(40, timeout=20)

    def meet() -> str:
        everyone.wait()
        return "met"

    assert await results_of([meet], *[call("meet")] * 40) == ["met"] * 40


@pytest.mark.parametrize(
    "error", [ValueError("bad"), SystemExit(3), StopIteration(), asyncio.CancelledError()]
)
async def test_whatever_a_tool_raises_is_its_result(error):
    def breaks() -> str:
        raise error

    (said,) = await results_of([breaks], call("breaks"))
    assert said.startswith("Error: ")


async def test_a_wrong_call_tells_the_model_how_to_mend_it():
    calls = call("tid"), call("tide", days="x"), ToolCall.parse("", "tide", '{"port": ')
    unknown, invalid, malformed = await results_of([tide], *calls)
    assert "Did you mean 'tide'?" in unknown
    assert "port: Field required; days: Input should be a valid integer" in invalid
    assert "not a JSON object" in malformed


def test_a_function_that_cannot_be_a_tool_is_refused():
    def locked(lock: threading.Thread): ...

    with pytest.raises(InputError, match="'locked' has a parameter that a model cannot fill in"):
        Tool(locked)
    with pytest.raises(InputError, match="'<lambda>' cannot be a tool"):
        Tool(lambda: None)


@pytest.fixture
def project(folder):
    outside = folder.with_name("work-outside")
    for path, text in {
        folder / "notes" / "tides.md": "The Moon\nand the Sun (a.*b)",
        folder / "main.py": "print('moon')",
        folder / ".env": "moon=key",
        folder / ".git" / "config": "moon",
        outside / "secret.txt": "moon secret",
    }.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    (folder / "image.png").write_bytes(b"moon\0")
    (folder / "file-link").symlink_to(outside / "secret.txt")
    (folder / "folder-link").symlink_to(outside)
    (folder / "env-link").symlink_to(".env")
    (folder / "inner-link").symlink_to("main.py")
    (folder / "loop").symlink_to("loop")
    os.mkfifo(folder / "pipe")
    return folder


def test_listing_and_searching_stay_inside_the_working_folder(project):
    assert list_files().split() == ["image.png", "inner-link", "main.py", "notes/tides.md"]
    assert list_files(pattern="**/*.md") == "notes/tides.md"
    assert search_files("MOON").splitlines() == [
        "inner-link:1: print('moon')",
        "main.py:1: print('moon')",
        "notes/tides.md:1: The Moon",
    ]
    assert search_files("a.*b") == "notes/tides.md:2: and the Sun (a.*b)"


@pytest.mark.parametrize("tool", [read_file, list_files, lambda path: search_files("moon", path)])
@pytest.mark.parametrize(
    "path", ["..", "../work-outside/secret.txt", "file-link", "folder-link/secret.txt", "{outside}"]
)
def test_no_path_leads_out_of_the_working_folder(project, tool, path):
    with pytest.raises(ToolError, match="outside the working folder"):
        tool(path.format(outside=project.with_name("work-outside") / "secret.txt"))


@pytest.mark.parametrize(
    "path", [".env", "env-link", "image.png", "notes", "pipe", "loop", "missing", "a\0b"]
)
def test_what_is_no_readable_text_is_refused(project, path):
    with pytest.raises(ToolError):
        read_file(path)


def test_a_long_file_comes_in_parts_that_add_up(folder):
    lines = [f"line {number}" for number in range(1, 7001)]
    (folder / "long.txt").write_text("\n".join(lines))
    *first, hint = read_file("long.txt").split("\n")
    assert f"start_line={len(first) + 1}" in hint
    assert first + read_file("long.txt", len(first) + 1).split("\n") == lines


async def test_each_call_has_an_idempotency_key_of_its_own_and_nothing_else_has_one():
    def key() -> str:
        return idempotency_key()

    model = scripted(a=[calling(call("key"), call("key")), "end"])
    await run(agent("a", tools=[key]), model)
    assert len({uuid.UUID(text) for text in model.heard("a")[-2:]}) == 2
    with pytest.raises(CockpitError, match="only inside a tool"):
        idempotency_key()
