"""The parts that only ADK has."""

from google.adk.tools import ToolContext, exit_loop
from google.adk.workflow import START, JoinNode, Workflow

from tests.generated.apps.compose import Parts
from tests.generated.apps.log import Owner
from tests.generated.apps.script import FRESH, Call, Reply
from tests.generated.apps.team_parts import arm, fan_out_to_keys, reader_of
from tests.generated.apps.tools import fetch_rate, look_up


def without_contents(draft, kit):
    kit.then(kit.agent(draft.script(), output="brief"))
    kit.then(kit.agent(reader_of(draft, "brief"), include_contents="none"))


def loop_until_content(draft, kit):
    notes = [draft.sentence() for _ in draft.several()]
    writer = kit.agent(draft.script(), output="motto")
    critic = kit.agent(draft.script(*notes, Reply(calls=[Call("exit_loop")])), tools=[exit_loop])
    kit.then(kit.loop([writer, critic], rounds=6))


def workflow(draft, kit):
    """A graph whose nodes are agents: one, then several at once, then one that joins them."""
    arms = tuple(arm(draft, kit) for _ in draft.several())
    join = JoinNode(name=draft.name())
    chain = (START, kit.agent(draft.script()), arms, join, kit.agent(draft.script()))
    kit.then(Workflow(name=draft.name(), edges=[chain]))


def set_currency(code: str, tool_context: ToolContext) -> dict:
    """Set the trip's currency."""
    tool_context.state["currency"] = code
    return {"currency": code}


def _setting_currencies(draft, kit, codes):
    arms = []
    for code in codes:
        setting = draft.calling(Call("set_currency", {"code": code}))
        script = draft.script(setting, draft.sentence(), owner=Owner.CHILD)
        script.writes = ["currency"]
        draft.plan.concurrent.append(script.name)
        arms.append(kit.agent(script, tools=[set_currency]))
    kit.then(kit.parallel(arms))
    kit.then(kit.agent(reader_of(draft, "currency")))


# Bugs


def tools_set_one_key(draft, kit):
    _setting_currencies(draft, kit, ["NOK", "EUR"])
    draft.plant("lost-update", "currency")


def tool_raises(draft, kit):
    script = draft.script(draft.calling(Call("fetch_rate", {"currency": "bad"})))
    kit.then(kit.agent(script, tools=[fetch_rate], catches_errors=False))
    draft.plan.outcome = "error"
    draft.plant("run-failed", script.name, "fetch_rate", "rates service")


def key_left_out(draft, kit):
    fan_out_to_keys(draft, kit, ["upside", "downside"])
    reader = reader_of(draft, "upside")
    kit.then(kit.agent(reader, before_model_callback=_keep_user_only))
    draft.plant("unseen-result", reader.name, allows=["history-lost"])


def _keep_user_only(callback_context, llm_request):
    llm_request.contents = [callback_context.user_content]


def history_trimmed(draft, kit):
    def keep_last_exchange(callback_context, llm_request):
        llm_request.contents = llm_request.contents[-2:]

    lookups = [draft.calling(Call("look_up", {"query": FRESH})) for _ in range(3)]
    script = draft.script(*lookups, draft.sentence())
    kit.then(kit.agent(script, tools=[look_up], before_model_callback=keep_last_exchange))
    draft.plant("history-lost", script.name)


# Look-alikes


def tools_agree_on_one_key(draft, kit):
    _setting_currencies(draft, kit, ["NOK", "NOK"])
    draft.resemble("lost-update")


def answers_by_instruction(draft, kit):
    fan_out_to_keys(draft, kit, ["train", "hostel"])
    kit.then(kit.agent(reader_of(draft, "train", "hostel"), include_contents="none"))
    draft.resemble("unseen-result")


ADK_PARTS = Parts(
    ordinary=[without_contents, loop_until_content, workflow],
    whole=[workflow],
    bugs=[tools_set_one_key, tool_raises],
    endings=[tool_raises],
    lookalikes=[tools_agree_on_one_key, answers_by_instruction],
)
ADK_REQUEST_PARTS = Parts(bugs=[key_left_out, history_trimmed])
"""These show only where the server sends its requests."""
