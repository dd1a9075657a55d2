"""What each agent spent in each of two threads: tokens, money and time."""

from dataclasses import dataclass

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Usage, known_usage, usage_as_json
from agent_cockpit.core.view.run_view import RunView


@dataclass(frozen=True, slots=True)
class Expense:
    """An Expense is what one agent spent in one thread. None is unknown, or nothing at all."""

    usage: Usage | None
    seconds: float | None

    def as_json(self) -> Json:
        return {"usage": usage_as_json(self.usage), "seconds": self.seconds}


@dataclass(frozen=True, slots=True)
class AgentExpenses:
    agent: str | None
    a: Expense
    b: Expense

    def as_json(self) -> Json:
        return {"agent": self.agent, "a": self.a.as_json(), "b": self.b.as_json()}


def expenses_by_agent(a: RunView, b: RunView) -> list[AgentExpenses]:
    in_a = _expenses_in(a)
    in_b = _expenses_in(b)
    absent = Expense(None, None)
    return [
        AgentExpenses(agent, in_a.get(agent, absent), in_b.get(agent, absent))
        for agent in in_a | in_b
    ]


def _expenses_in(view: RunView) -> dict[str | None, Expense]:
    usage = view.spending.by_agent()
    seconds: dict[str | None, float] = {}
    for visit in view.visits.all:
        elapsed = visit.elapsed(view.clock.now or 0)
        if elapsed is not None:
            seconds[visit.name] = seconds.get(visit.name, 0) + elapsed
    return {
        agent: Expense(known_usage(usage.get(agent)), seconds.get(agent))
        for agent in [*usage, *seconds]
    }
