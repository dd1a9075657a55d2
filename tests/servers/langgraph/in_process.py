"""Usage: in_process.py FILE. Runs the team with no server, and records it."""

import asyncio
import sys

from langchain_team import team

from agent_cockpit import record


async def main():
    modes = ["messages", "values", "updates", "tasks"]
    stream = team().astream({"messages": [("user", "go")]}, stream_mode=modes, subgraphs=True)
    async for _ in record(stream, sys.argv[1]):
        pass


asyncio.run(main())
