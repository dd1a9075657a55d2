def depth(berth: int) -> float:
    return {1: 4.5}[berth]


def tides() -> list:
    return ["06:10", "18:35"]


async def log(ctx):
    return await ctx.step(tides)
