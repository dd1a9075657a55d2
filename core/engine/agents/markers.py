"""Keeps a model from passing a marker to a tool, which could write it in the secret's place."""

from collections.abc import Sequence

from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Message
from agent_cockpit.core.text.secrets import markers_in


def our_markers_in(args: dict[str, Json], instruction: str, seen: Sequence[Message]) -> list[str]:
    """The markers in these arguments that the model was given in the place of a secret.

    The same text is the user's own if a file really held it, or if the model made it up.
    """
    written = as_text(args)
    ours: set[str] = set()
    for message in seen:
        ours.update(marker for marker in message.hidden or () if marker in written)
    for marker in markers_in(written):
        if marker in instruction or any(_may_relay(message, marker) for message in seen):
            ours.add(marker)
    return sorted(ours)


def _may_relay(message: Message, marker: str) -> bool:
    """Whether it holds the marker from a source that we cannot see, such as another agent."""
    return message.role != "assistant" and message.hidden is None and marker in message.text


def refusal_of(markers: Sequence[str]) -> str:
    """What the model is told."""
    return (
        f"The call was not made, because its arguments hold {', '.join(markers)}. Cockpit showed "
        "you that in the place of a secret, and using it would replace the real value. Leave that "
        "part as it is: change only the other lines, read the value from the environment, or ask "
        "the user to make the change."
    )
