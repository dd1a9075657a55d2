"""The floor: the same tokens through a bare asyncio queue."""

import asyncio

from benchmarks.measure import TOKENS, measure_fan_out


async def run(children):
    queue = asyncio.Queue()
    tokens = 0

    async def speak():
        for _ in range(TOKENS):
            await asyncio.sleep(0)
            queue.put_nowait("tok ")

    async def team():
        await asyncio.gather(*(speak() for _ in range(children)))
        await speak()
        queue.put_nowait(None)

    task = asyncio.create_task(team())
    while await queue.get():
        tokens += 1
    await task
    return tokens


measure_fan_out(lambda children, depth: children, run)
