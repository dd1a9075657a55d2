"""Builds an app's parts as a team file for the bundled core."""

from dataclasses import dataclass

from tests.generated.apps import tools as tools_module
from tests.generated.apps.agent_parts import AGENT_PARTS, REQUEST_PARTS
from tests.generated.apps.core_parts import CORE_PARTS
from tests.generated.apps.log import Owner
from tests.generated.apps.script import FRESH, Call
from tests.generated.apps.team_parts import TEAM_PARTS


@dataclass
class Member:
    name: str


@dataclass
class CoreApp:
    team: dict
    """The content of the team file."""
    scripts: dict
    """The script of each agent, by its name."""


class CoreKit:
    """A CoreKit builds one team, as a sequence of stages."""

    helper_owner = Owner.CHILD
    parts = AGENT_PARTS + REQUEST_PARTS + TEAM_PARTS + CORE_PARTS

    def __init__(self, draft):
        self._draft = draft
        self._agents = {}
        self._scripts = {}
        self._stages = []

    def agent(
        self,
        script,
        tools=(),
        helpers=(),
        confirm=(),
        transfers=(),
        returns_to=None,
        output=None,
        is_template=True,
    ):
        """The core leaves alone the braces that name no output, so `is_template` needs nothing."""
        script.logs_visits = True
        self._scripts[script.name] = script
        entry = {
            "instruction": script.instruction,
            "tools": [f"{tools_module.__file__}:{tool.__name__}" for tool in tools],
            "confirm": [tool.__name__ for tool in confirm],
            "delegates": _names(helpers),
            "transfers": [returns_to] if returns_to else _names(transfers),
        }
        if output:
            script.writes = [output]
            entry["output"] = output
        return self._add(script.name, entry)

    def delegation(self, helper):
        brief = f"MK-brief-{FRESH}_{helper.name} Look into it."
        return Call("task", {"subagent_type": helper.name, "description": brief})

    def sequence(self, agents):
        return self._add(self._draft.name(), {"sequence": _names(agents)})

    def parallel(self, agents):
        return self._add(self._draft.name(), {"parallel": _names(agents)})

    def loop(self, agents, rounds):
        return self._add(self._draft.name(), {"loop": _names(agents), "max_rounds": rounds})

    def then(self, agent):
        self._stages.append(agent)

    def finish(self):
        root = self._stages[0] if len(self._stages) == 1 else self.sequence(self._stages)
        team = {"version": 1, "root": root.name, "agents": self._agents}
        return CoreApp(team, self._scripts)

    def _add(self, name, entry):
        self._agents[name] = entry
        return Member(name)


def _names(members):
    return [member.name for member in members]
