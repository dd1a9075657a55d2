"""The demos' custom agents."""

from agent_cockpit.core.engine.agents.python import Context


async def dispatcher(ctx: Context) -> None:
    """Pass the question to a specialist, and lift its answer into the parent's transcript."""
    specialist = "bookings" if "ferry" in ctx.input.lower() else "weather"
    ctx.restamp(await ctx.run(specialist, branch=True))


async def charter(ctx: Context) -> None:
    """Four fan-outs over these make a thousand children in all."""
    ctx.set("stations", [f"Station {number}" for number in range(1, 250)])
    ctx.say("Sending four kinds of observer to each of 249 stations.")


def choose_day(lock_hours: str) -> str:
    """Saturday, unless the lock's hours make an exception of it."""
    if "saturday" in lock_hours.lower():
        return "The lock is shut on Saturday. **Leave on Sunday at 07:00.**"
    return "Nothing stands in the way. **Leave on Saturday at 06:10.**"
