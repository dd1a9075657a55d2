"""What a program keeps open while its threads come and go."""

from collections.abc import Mapping

from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.engine.tools.mcp import McpConnections
from agent_cockpit.core.models.base import Model


class KeptOpen:
    """KeptOpen holds one team's models and MCP servers, which all its threads then share."""

    def __init__(self, team: Team) -> None:
        self.mcp = McpConnections(team.mcp)
        self._models: dict[str, Mapping[str, Model]] = {}

    def models_for(self, settings: str, unused: Mapping[str, Model]) -> Mapping[str, Model]:
        """Threads with the same settings share the models that the first of them brought."""
        return self._models.setdefault(settings, unused)

    async def close(self) -> None:
        await self.mcp.close()
        for models in self._models.values():
            await close_models(models)


async def close_models(models: Mapping[str, Model]) -> None:
    distinct = {id(model): model for model in models.values()}
    for model in distinct.values():
        await model.close()
