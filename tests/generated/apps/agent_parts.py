"""The parts that every framework has: an agent with tools, helpers and approvals."""

import json

from tests.generated.apps.compose import Parts
from tests.generated.apps.log import Owner
from tests.generated.apps.script import FRESH, Call, Reply
from tests.generated.apps.tools import book, fetch_price, fetch_rate, job_status, look_up


def agent_with_tools(draft, kit):
    script = draft.script(*draft.lookups(), draft.sentence())
    kit.then(kit.agent(script, tools=[look_up]))


def agents_as_tools(draft, kit):
    kit.then(_delegating(draft, kit, Owner.PARENT, depth=draft.random.randint(1, 2)))


def _delegating(draft, kit, owner, depth):
    if depth == 0:
        script = draft.script(*draft.lookups(), draft.sentence(), owner=owner)
        return kit.agent(script, tools=[look_up])
    count = draft.random.randint(1, 2)
    helpers = [_delegating(draft, kit, kit.helper_owner, depth - 1) for _ in range(count)]
    draft.plan.concurrent += [helper.name for helper in helpers]
    calls = [kit.delegation(helper) for helper in helpers]
    script = draft.script(draft.calling(*calls), draft.sentence(), owner=owner)
    return kit.agent(script, helpers=helpers)


def _booking(draft, kit):
    count = draft.random.randint(1, 2)
    calls = [Call("book", {"item": f"{FRESH}_{n}"}) for n in range(count)]
    script = draft.script(*draft.lookups(), draft.calling(*calls), draft.sentence())
    kit.then(kit.agent(script, tools=[look_up, book], confirm=[book]))


def approval(draft, kit):
    _booking(draft, kit)
    draft.plan.pauses += 1


# Bugs


def same_call_again(draft, kit):
    call = Call("look_up", {"query": "order"})
    replies = [draft.calling(call) for _ in range(draft.random.randint(3, 5))]
    kit.then(kit.agent(draft.script(*replies, draft.sentence()), tools=[look_up]))
    draft.plant("repeated-call", "look_up")


def cut_reply(draft, kit):
    script = draft.script(Reply("There are three duties. First, you must", is_cut=True))
    kit.then(kit.agent(script))
    kit.then(kit.agent(draft.script()))
    draft.plant("cut-off-reply", script.name)


def cut_helper(draft, kit):
    cut = Reply("There are three duties. First, you must", is_cut=True)
    helper = kit.agent(draft.script(cut, owner=Owner.CHILD))
    script = draft.script(draft.calling(kit.delegation(helper)), draft.sentence())
    kit.then(kit.agent(script, helpers=[helper]))
    draft.plant("cut-off-reply", helper.name)


def call_written_as_text(draft, kit):
    call = json.dumps({"name": "look_up", "arguments": {"query": "tides"}})
    text = draft.random.choice((f"<tool_call>{call}</tool_call>", f"\n```json\n{call}\n```"))
    script = draft.script(text)
    kit.then(kit.agent(script, tools=[look_up]))
    draft.plant("call-as-text", script.name, "look_up")


def failure_passed_over(draft, kit):
    script = draft.script(draft.calling(Call("fetch_rate", {"currency": "bad"})), draft.sentence())
    kit.then(kit.agent(script, tools=[fetch_rate]))
    draft.plant("ignored-failure", "fetch_rate")


def model_fails(draft, kit):
    failure = Reply(draft.sentence() if draft.maybe() else "", error="The quota is used up.")
    script = draft.script(*draft.lookups(), failure)
    kit.then(kit.agent(script, tools=[look_up]))
    draft.plan.outcome = "error"
    draft.plant("run-failed", script.name, "quota")


def placeholder_left(draft, kit):
    script = draft.script()
    key = draft.random.choice(("customer_name", "topic", "today"))
    script.instruction += f" Bear {{{key}}} in mind."
    kit.then(kit.agent(script, is_template=False))
    draft.plant("unfilled-placeholder", key)


# Look-alikes


def polling(draft, kit):
    call = Call("job_status", {"job": "export"})
    replies = [draft.calling(call) for _ in range(draft.random.randint(3, 5))]
    kit.then(kit.agent(draft.script(*replies, draft.sentence()), tools=[job_status]))
    draft.resemble("repeated-call")


def failure_tried_again(draft, kit):
    attempts = [draft.calling(Call("fetch_price", {"item": item})) for item in ("bad", FRESH)]
    kit.then(kit.agent(draft.script(*attempts, draft.sentence()), tools=[fetch_price]))
    draft.resemble("ignored-failure")


def braces_in_instruction(draft, kit):
    script = draft.script()
    examples = ('{"city": "Oslo", "price": {"eur": 9}}', '```python\nprint(f"{total}")\n```')
    script.instruction += f" Answer like this:\n{draft.random.choice(examples)}"
    kit.then(kit.agent(script, is_template=False))
    draft.resemble("unfilled-placeholder")


def talk_of_a_tool(draft, kit):
    texts = ("I used look_up for that.", '{"name": "Ada", "arguments": ["cheap", "near"]}')
    lookup = draft.calling(Call("look_up", {"query": FRESH}))
    kit.then(kit.agent(draft.script(lookup, draft.random.choice(texts)), tools=[look_up]))
    draft.resemble("call-as-text")


def reply_that_trails_off(draft, kit):
    kit.then(kit.agent(draft.script("There are three duties. First, you must")))
    draft.resemble("cut-off-reply")


def approval_after_work(draft, kit):
    lookup = draft.calling(Call("look_up", {"query": FRESH}))
    script = draft.script(lookup, draft.calling(Call("book", {"item": FRESH})), draft.sentence())
    kit.then(kit.agent(script, tools=[look_up, book], confirm=[book]))
    draft.plan.pauses += 1
    draft.resemble("rerun-after-resume")


def left_waiting(draft, kit):
    _booking(draft, kit)
    draft.plan.outcome = "interrupted"
    draft.resemble(draft.random.choice(("unanswered-call", "run-failed")))


AGENT_PARTS = Parts(
    ordinary=[agent_with_tools, agents_as_tools, approval],
    bugs=[same_call_again, cut_reply, call_written_as_text, failure_passed_over, model_fails],
    lookalikes=[
        polling,
        failure_tried_again,
        braces_in_instruction,
        talk_of_a_tool,
        reply_that_trails_off,
        approval_after_work,
        left_waiting,
    ],
    endings=[model_fails, left_waiting],
)
REQUEST_PARTS = Parts(bugs=[placeholder_left])
"""These show only where the server sends its requests."""
