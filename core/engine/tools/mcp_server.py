"""How a team describes an MCP server, and what is wrong with such a description."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.text.secrets import keep_header_secret, keep_url_secrets

_VARIABLE = re.compile(r"\$\{(?P<name>\w+)(?::-(?P<default>[^}]*))?\}")


@dataclass(frozen=True)
class McpServer:
    """An McpServer is a `command` spoken to over its standard streams, or a streamable HTTP `url`.

    `${NAME}` in `args`, `url` and the values of `env` and `headers` is read from the environment.
    """

    command: Sequence[str] | str = ()
    _: KW_ONLY
    args: Sequence[str] = ()
    env: Sequence[str] | Mapping[str, str] = field(default=(), repr=False)
    """What it gets besides basics such as PATH: names of variables to pass on, or their values."""
    folder: str | Path | None = None
    url: str | None = field(default=None, repr=False)
    headers: Mapping[str, str] | None = field(default=None, repr=False)
    tools: Sequence[str] | None = None
    """Patterns for the only tools to offer."""
    exclude: Sequence[str] = ()
    """Patterns for tools to leave out."""
    prefix: str = ""
    """Goes before the name of each of its tools."""


def problems_of(server: McpServer, name: str) -> Iterator[tuple[str, str]]:
    """Each mistake, after the key that has it."""
    if server.url and server.command:
        yield "url", f"{name!r} has both a 'command' and a 'url'. Keep one."
    elif server.url:
        yield from _http_problems(server, name)
    else:
        yield from _command_problems(server, name)
    for key in ("args", "tools", "exclude"):
        if isinstance(getattr(server, key), str):
            yield key, f"{key!r} of {name!r} must be a list."


def _http_problems(server: McpServer, name: str) -> Iterator[tuple[str, str]]:
    if not str(server.url).lower().startswith(("http://", "https://", "${")):
        yield "url", f"The url of {name!r} must start with http:// or https://."
    for key in ("args", "env"):
        if getattr(server, key):
            yield key, f"{name!r} has a 'url', so it takes no {key!r}. Use 'headers'."


def _command_problems(server: McpServer, name: str) -> Iterator[tuple[str, str]]:
    if not server.command or _is_whole_command_line(server):
        forms = "a list, such as [python, server.py], or one program with 'args'"
        yield "command", f"The command of {name!r} must be {forms}. Or give it a 'url'."
    if server.headers:
        yield "headers", f"{name!r} has no 'url', so it takes no 'headers'. Use 'env'."


def _is_whole_command_line(server: McpServer) -> bool:
    if not isinstance(server.command, str) or " " not in server.command:
        return False
    return not Path(server.folder or "", server.command).is_file()


def offers(server: McpServer, tool: str) -> bool:
    if any(fnmatchcase(tool, pattern) for pattern in server.exclude):
        return False
    return server.tools is None or any(fnmatchcase(tool, pattern) for pattern in server.tools)


def command_line_of(server: McpServer) -> list[str]:
    start = [server.command] if isinstance(server.command, str) else server.command
    return [*start, *map(_expanded, server.args)]


def environment_of(server: McpServer) -> dict[str, str]:
    if isinstance(server.env, Mapping):
        return _expanded_values(server.env)
    return {key: os.environ[key] for key in server.env if key in os.environ}


def url_of(server: McpServer) -> str:
    url = _expanded(server.url or "")
    keep_url_secrets(url)
    return url


def headers_of(server: McpServer) -> dict[str, str]:
    return _expanded_values(server.headers or {})


def _expanded_values(given: Mapping[str, str]) -> dict[str, str]:
    values = {name: _expanded(str(value)) for name, value in given.items()}
    for name, value in values.items():
        keep_header_secret(name, value)
    return values


def _expanded(text: str) -> str:
    def value_of(variable: re.Match[str]) -> str:
        value = os.environ.get(variable["name"], variable["default"])
        if value is None:
            raise InputError(f"{variable['name']} is not set. Set it, or put it in .env")
        return value

    return _VARIABLE.sub(value_of, text)
