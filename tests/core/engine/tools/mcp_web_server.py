"""A real MCP server over streamable HTTP, on the official SDK. It wants a key."""

import socket
import sys

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Image
from starlette.responses import Response

server = MCPServer("charts")


@server.tool(name="chart.draw")
def draw() -> Image:
    return Image(data=b"\x89PNG\r\n\x1a\n\x00\xff", format="png")


@server.tool()
def wipe() -> str:
    return "wiped"


served = server.streamable_http_app()


async def app(scope, receive, send):
    if (
        scope["type"] == "http"
        and (b"authorization", b"Bearer open-sesame") not in scope["headers"]
    ):
        await Response(status_code=401)(scope, receive, send)
    else:
        await served(scope, receive, send)


if __name__ == "__main__":
    listener = socket.socket(fileno=int(sys.argv[1]))
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
