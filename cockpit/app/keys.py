"""Every key, once. Bindings, help, hints and the command palette are made from these."""

from typing import NamedTuple

from textual.keys import key_to_character

from agent_cockpit.widgets.bars.key_hints import Hint


class Key(NamedTuple):
    names: str
    """As Textual has them. Where there are two, the second also works in the prompt."""
    action: str
    effect: str
    hint: str = ""

    @property
    def shown(self) -> list[str]:
        return [_SHOWN.get(n) or key_to_character(n) or n for n in self.names.split(",")]

    def as_hint(self, *, typing: bool = False) -> Hint:
        which = -1 if typing else 0
        return self.names.split(",")[which], self.shown[which], self.hint


_SHOWN = {"escape": "esc", "slash": "/"}
GROUPS = {
    "Understand": (
        Key("v", "saw", "What it saw: a model's request, and what it missed", "saw"),
        Key("w", "why", "Why is this message or child here?", "why"),
        Key("exclamation_mark,f4", "findings", "List the findings", "findings"),
        Key("t", "timeline", "Show the timeline, with tokens and cost", "timeline"),
        Key("slash", "search", "Search the parent and every child", "search"),
        Key("f", "filter", "Filter the children by status", "filter"),
        Key("s,f2", "parent_state", "Show the parent's state and what came back", "state"),
    ),
    "Act": (
        Key("i", "type", "Write a message", "message"),
        Key("a,f3", "answer", "Open the inbox of approvals and questions", "answer"),
        Key("m", "steer_child", "Steer the selected child", "steer"),
        Key("x", "stop_child", "Stop the selected child", "stop child"),
        Key("r", "retry_child", "Retry the selected child", "retry"),
        Key("d", "delete_child", "Delete the selected retained agent"),
        Key("c,f5", "resume", "Resume a run that was stopped or failed", "resume"),
        Key("ctrl+c", "interrupt", "Copy the selection, else stop the run, else quit", "stop"),
    ),
    "Time travel": (
        Key("g", "play", "Play or pause", "play/pause"),
        Key("comma", "step(-1)", "Step back", "back"),
        Key("full_stop", "step(1)", "Step forward", "forward"),
        Key("less_than_sign", "scrub(-1)", "Scrub back", "rewind"),
        Key("greater_than_sign", "scrub(1)", "Scrub forward", "skip"),
        Key("e", "first_error", "Go to the first error", "first error"),
        Key("l", "live", "Return to live", "live"),
    ),
    "Anywhere": (
        Key("escape", "go_back", "Go back", "back"),
        Key("z", "maximise", "Maximise the pane, or restore it"),
        Key("C", "copy", "Copy the selection, the message or the child's result"),
        Key("T", "threads", "Open another thread"),
        Key("f9", "switch_theme", "Switch between the light and dark themes"),
        Key("ctrl+p", "command_palette", "Open the command palette", "commands"),
        Key("question_mark,f1", "help", "List the keys", "help"),
        Key("q,ctrl+q", "quit", "Quit", "quit"),
    ),
}
KEYS = {key.action: key for group in GROUPS.values() for key in group}

_NEXT_PANE = ("tab", "Go to the next pane")
IN_PANE = {
    "In a list of children": (
        ("↑ ↓", "Select a child"),
        ("enter", "Open its transcript and state"),
        _NEXT_PANE,
    ),
    "In a transcript": (
        ("↑ ↓ end", "Scroll, or follow the end again"),
        ("j k", "Mark the next or previous message"),
        ("n p", "Go to the next or previous tool call"),
        ("space o", "Unfold that call, or all of them"),
        ("enter", "Open the child that the call started"),
        _NEXT_PANE,
    ),
    "In the state": (("↑ ↓", "Scroll"), _NEXT_PANE),
    "In the prompt": (
        ("enter", "Send; during a run, steer"),
        ("ctrl+j", "Start a new line; so may shift+enter"),
        ("↑ ↓", "Recall an earlier message"),
        ("@ →", "Speak to one agent, and complete its name"),
        ("esc", "Leave the prompt, for the letter keys below"),
    ),
}
