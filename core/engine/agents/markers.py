"""Gives a model markers in the place of secrets, and keeps it from passing one on to a tool."""

from collections.abc import Sequence
from dataclasses import replace

from agent_cockpit.core.engine.tools.builtin import ASK_USER
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Message
from agent_cockpit.core.text.secrets import known_secrets, markers_in


def as_sent(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """The conversation without the secrets that code, or another agent, has put into it."""
    secrets = known_secrets()
    if not secrets.spellings:
        return messages
    sent = []
    for message in messages:
        if secrets.may_be_in(message.text) and not _is_sent_as_it_is(message):
            message = replace(message, text=secrets.hide(message.text))
        sent.append(message)
    return tuple(sent)


def _is_sent_as_it_is(message: Message) -> bool:
    """A model gets its own replies back, and whatever the user has typed to it."""
    if message.role == "tool":
        return message.author == ASK_USER.spec.name
    return message.role == "assistant" or message.author in ("user", None)


def warning_of(what: str, markers: Sequence[str]) -> str:
    """What the user is told when a model is given something with markers in it."""
    return f"{what} was changed to hide a secret. The model sees {', '.join(markers)} in its place."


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
