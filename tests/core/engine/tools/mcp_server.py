"""A real MCP server, on the official SDK."""

import os
import sys

from mcp.server import MCPServer

server = MCPServer("harbour")
print("starting", file=sys.stderr)


@server.tool()
def depth(berth: int) -> str:
    """The depth at a berth."""
    return f"{berth * 2} m"


@server.tool()
def about() -> str:
    return f"{os.getpid()} {os.environ.get('PASSED')} {os.environ.get('KEPT')}"


@server.tool()
def crash() -> str:
    os._exit(1)


if __name__ == "__main__":
    server.run()
