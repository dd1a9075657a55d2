"""The table of built-in tools, and the way from what a team lists to a tool."""

from collections.abc import Callable, Hashable
from functools import cache
from pathlib import Path
from typing import Any

from agent_cockpit.core.engine.tools.files import (
    diff_of_edit,
    diff_of_write,
    edit_file,
    list_files,
    read_file,
    search_files,
    write_file,
)
from agent_cockpit.core.engine.tools.function import Tool, ToolError
from agent_cockpit.core.engine.tools.shell import shell
from agent_cockpit.core.engine.tools.user_code import load_attribute
from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.formats.json import Json

# The agent itself carries out these two. The functions only give their schemas.


def ask_user(question: str) -> None:
    """Ask the user a question, and wait for the answer."""


def exit_loop() -> None:
    """End the loop that you are in, because the work is done."""


# A schema takes a millisecond to build, and a thousand agents may list one function.
_shared_tool = cache(Tool)

READ_ONLY = (_shared_tool(list_files), _shared_tool(read_file), _shared_tool(search_files))
ALWAYS_ASK = (_shared_tool(write_file), _shared_tool(edit_file), _shared_tool(shell))
ASK_USER = _shared_tool(ask_user)
EXIT_LOOP = _shared_tool(exit_loop)
BUILT_IN = {
    tool.spec.name: tool.function for tool in (*READ_ONLY, *ALWAYS_ASK, ASK_USER, EXIT_LOOP)
}


def find_function(name: str, folder: Path) -> Any:
    """A built-in tool by name, or `file.py:function` or `module:function`."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    if name.endswith(".py"):
        raise InputError(f"{name!r} is a file. Name a function in it, as in '{name}:my_tool'.")
    if ":" not in name:
        raise InputError(
            f"{name!r} is not a built-in tool. {suggest(name, BUILT_IN)} "
            f"For one of your own, write 'tools.py:{name}'."
        )
    return load_attribute(name, folder)


def make_tool(listed: Callable[..., Any] | str) -> Tool:
    function = find_function(listed, Path()) if isinstance(listed, str) else listed
    if isinstance(function, Hashable):
        return _shared_tool(function)
    return Tool(function)


_DIFFS: dict[object, Callable[..., str]] = {
    _shared_tool(write_file): diff_of_write,
    _shared_tool(edit_file): diff_of_edit,
}


def preview_of(tool: object, args: dict[str, Json]) -> str:
    """What the call would do to a file, for whoever approves it. Empty for any other tool."""
    if not isinstance(tool, Tool) or tool not in _DIFFS:
        return ""
    try:
        return _DIFFS[tool](*tool.values_of(args))
    except (ToolError, OSError) as error:
        return f"There is no diff to show: {error}"
