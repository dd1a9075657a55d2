"""Builds an app's parts from ADK's agents."""

from google.adk.agents import LlmAgent, LoopAgent, ParallelAgent, SequentialAgent
from google.adk.apps import App, ResumabilityConfig
from google.adk.tools import FunctionTool
from google.adk.tools.agent_tool import AgentTool

from tests.generated.apps.adk_model import ScriptedLlm
from tests.generated.apps.adk_parts import ADK_PARTS, ADK_REQUEST_PARTS
from tests.generated.apps.agent_parts import AGENT_PARTS, REQUEST_PARTS
from tests.generated.apps.log import Owner
from tests.generated.apps.script import FRESH, Call
from tests.generated.apps.team_parts import TEAM_PARTS


class AdkKit:
    """An AdkKit builds one ADK app, as a sequence of stages."""

    helper_owner = Owner.HIDDEN

    def __init__(self, draft):
        self.parts = AGENT_PARTS + TEAM_PARTS + ADK_PARTS
        if draft.source == "adk-web":
            self.parts += REQUEST_PARTS + ADK_REQUEST_PARTS
        self._draft = draft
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
        catches_errors=True,
        **options,
    ):
        """An ADK agent may always transfer to its parent, so `returns_to` needs nothing."""
        script.logs_visits = script.owner != Owner.HIDDEN
        if output:
            script.writes = [output]
        model = ScriptedLlm(
            model=self._draft.random.choice(("gemini-2.5-flash", "gemini-2.5-pro")),
            script=script,
            streams=self._draft.maybe(0.8),
            thinking_tokens=self._draft.random.choice((0, 5)),
        )
        functions = [FunctionTool(tool, require_confirmation=tool in confirm) for tool in tools]
        return LlmAgent(
            name=script.name,
            model=model,
            # ADK fills the braces of a text, but not those of what a function returns.
            instruction=script.instruction if is_template else lambda _: script.instruction,
            tools=[*functions, *map(AgentTool, helpers)],
            sub_agents=list(transfers),
            output_key=output,
            on_tool_error_callback=_tell_the_model if catches_errors else None,
            **options,
        )

    def delegation(self, helper):
        return Call(helper.name, {"request": f"MK-brief-{FRESH}_{helper.name} Look into it."})

    def sequence(self, agents):
        return SequentialAgent(name=self._draft.name(), sub_agents=agents)

    def parallel(self, agents):
        return ParallelAgent(name=self._draft.name(), sub_agents=agents)

    def loop(self, agents, rounds):
        return LoopAgent(name=self._draft.name(), sub_agents=agents, max_iterations=rounds)

    def then(self, agent):
        self._stages.append(agent)

    def finish(self):
        plan = self._draft.plan
        is_single = len(self._stages) == 1
        root = self._stages[0] if is_single else self.sequence(self._stages)
        # Unless the app is resumable, a sequence goes on past an agent that waits for approval.
        must_resume = plan.pauses > 0 and not is_single
        resumability = ResumabilityConfig(is_resumable=must_resume or self._draft.maybe(0.2))
        return App(name=self._draft.app_name, root_agent=root, resumability_config=resumability)


def _tell_the_model(tool, args, tool_context, error):
    return {"error": str(error)}
