"""Finds the tool that a team lists."""

from collections.abc import Callable, Hashable
from functools import cache
from pathlib import Path
from typing import Any

from agent_cockpit.core.engine.tools.builtin import ask_user, exit_loop, shell, write_file
from agent_cockpit.core.engine.tools.files import list_files, read_file, search_files
from agent_cockpit.core.engine.tools.function import Tool
from agent_cockpit.core.engine.tools.user_code import load_attribute
from agent_cockpit.core.errors import InputError, suggest

# A schema takes a millisecond to build, and a thousand agents may list one function.
_shared_tool = cache(Tool)

READ_ONLY = tuple(map(_shared_tool, (list_files, read_file, search_files)))
ALWAYS_ASK = tuple(map(_shared_tool, (write_file, shell)))
ASK_USER, EXIT_LOOP = _shared_tool(ask_user), _shared_tool(exit_loop)
BUILT_IN = {
    tool.spec.name: tool.function for tool in (*READ_ONLY, *ALWAYS_ASK, ASK_USER, EXIT_LOOP)
}


def find_function(name: str, folder: Path) -> Any:
    """A built-in tool by name, or `file.py:function` or `module:function`."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    if ":" not in name:
        raise InputError(
            f"{name!r} is not a built-in tool. {suggest(name, BUILT_IN)} "
            f"For one of your own, write 'tools.py:{name}'."
        )
    return load_attribute(name, folder)


def make_tool(listed: Callable[..., Any] | str) -> Tool:
    function = find_function(listed, Path()) if isinstance(listed, str) else listed
    return _shared_tool(function) if isinstance(function, Hashable) else Tool(function)
