"""What widgets tell the app."""

from dataclasses import dataclass

from textual.message import Message

from agent_cockpit.core.view.streams import TreeNode


@dataclass
class NodeSelected(Message):
    node: TreeNode


@dataclass
class NodeOpened(Message):
    node: TreeNode


@dataclass
class Scrubbed(Message):
    position: int


@dataclass
class Typed(Message):
    """The user has pressed enter in the prompt."""

    text: str


class Marked(Message):
    """Another message of a transcript has been marked."""
