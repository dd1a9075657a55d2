"""What widgets tell the app."""

from dataclasses import dataclass

from textual.message import Message

from agent_cockpit.core.view.streams import Node


@dataclass
class NodeSelected(Message):
    node: Node


@dataclass
class NodeOpened(Message):
    node: Node


@dataclass
class Scrubbed(Message):
    position: int


@dataclass
class Typed(Message):
    """The user has pressed enter in the prompt."""

    text: str
