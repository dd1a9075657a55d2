"""The one place that answers "parent or child?"."""

from agent_cockpit.core.branch import Branch
from agent_cockpit.core.events import Event


def classify(event: Event) -> Branch | None:
    """The branch of the child that owns this event, or None if it is the parent's.

    Any branch at all means a child, whatever started it. Which call that was is a separate
    question (see `view.attribution`), and no event waits for the answer.
    """
    return event.branch or None
