"""The parts that only the bundled core has: there, a child may fail while the run goes on."""

from tests.generated.apps.agent_parts import cut_helper
from tests.generated.apps.compose import Parts
from tests.generated.apps.log import Owner
from tests.generated.apps.script import Reply

_OUTAGE = Reply(error="The model is not available.")


# Bugs


def arm_fails(draft, kit):
    failing = kit.agent(draft.script(_OUTAGE, owner=Owner.CHILD))
    working = kit.agent(draft.script(owner=Owner.CHILD))
    draft.plan.concurrent += [failing.name, working.name]
    kit.then(kit.parallel([failing, working]))
    kit.then(kit.agent(draft.script()))
    draft.plant("ignored-failure", failing.name)


# Look-alikes


def delegate_tried_again(draft, kit):
    helper = kit.agent(draft.script(_OUTAGE, draft.sentence(), owner=Owner.CHILD))
    asking = draft.calling(kit.delegation(helper))
    kit.then(kit.agent(draft.script(asking, asking, draft.sentence()), helpers=[helper]))
    draft.resemble("ignored-failure")


CORE_PARTS = Parts(bugs=[arm_fails, cut_helper], lookalikes=[delegate_tried_again])
