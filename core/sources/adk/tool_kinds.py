"""Tells an agent that is used as a tool from a function. On a stream the two look the same."""

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import ToolCall
from agent_cockpit.core.sources.adk.event import pick
from agent_cockpit.core.sources.decoding.loose_json import mapping, mappings, string

_TITLES_OF_FUNCTIONS = ("Params", "Arguments")
"""What ADK and MCP add to the name of a function, to title the schema of its arguments."""


class ToolKinds:
    """This errs towards an agent, as that only makes a total read "at least"."""

    def __init__(self) -> None:
        self._titles: dict[str, str] = {}
        """By tool, the title of its arguments' schema."""

    def learn(self, app_info: Json) -> None:
        for agent in mapping(pick(app_info, "agents")).values():
            for tool in mappings(pick(agent, "tools")):
                for declared in mappings(pick(tool, "functionDeclarations")):
                    title = string(pick(declared, "parametersJsonSchema", "title"))
                    self._titles[string(declared.get("name"))] = title

    def may_be_agent(self, call: ToolCall) -> bool:
        title = self._titles.get(call.name)
        if title:
            # An agent with an input schema is declared under that schema's own name.
            return title not in [call.name + ending for ending in _TITLES_OF_FUNCTIONS]
        return call.args.keys() == {"request"}
