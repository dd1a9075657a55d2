"""Every key, once. Bindings, help, hints and the command palette are made from these.

Prose lands on these keys whenever the user wrongly believes that the prompt has the focus. So
whatever stops, retries, resumes, forks, deletes or quits takes a chord or a function key.
"""

from dataclasses import dataclass
from enum import Enum

from textual.binding import Binding, BindingType
from textual.keys import key_to_character

from agent_cockpit.widgets.bars.key_hints import Hint

_SHOWN_AS = {"escape": "esc", "slash": "/"}


@dataclass(frozen=True, slots=True)
class Key:
    """One thing that the user can ask of the app, and the key that asks for it."""

    name: str
    """As Textual names the key."""
    action: str
    """The app's table of handlers says who carries it out."""
    effect: str
    hint: str = ""
    function_key: str = ""
    """A second key, which also works in the prompt."""
    letter: str = ""
    """The letter that a user would guess for a chord. It only says which key to press."""
    then: str = ""
    """What that advice adds."""
    needs_intent: bool = False
    """Whether it ends or repeats work at once. The palette, which is typed into, then asks."""
    in_palette: bool = True
    comes_first: bool = False
    """Whether the app gets it before the focused widget or dialog does.

    A key that opens a place to type comes first, so that the letters right behind it land there.
    """

    @property
    def names(self) -> list[str]:
        return [self.name, self.function_key] if self.function_key else [self.name]

    @property
    def shown(self) -> list[str]:
        return [_shown(name) for name in self.names]

    @property
    def advice(self) -> str:
        effect = self.effect[0].lower() + self.effect[1:]
        return f"Press {_shown(self.name)} to {effect}. {self.then}".strip()

    def as_hint(self, *, typing: bool) -> Hint:
        name = self.name
        if typing and self.function_key:
            name = self.function_key
        return Hint(name, _shown(name), self.hint)


def _shown(name: str) -> str:
    return _SHOWN_AS.get(name) or key_to_character(name) or name


GROUPS = {
    "Understand": (
        Key("v", "saw", "What it saw: a model's request, and what it missed", "saw"),
        Key("w", "why", "Why is this message or child here?", "why"),
        Key("exclamation_mark", "findings", "List the findings", "findings", function_key="f4"),
        Key("V", "visits", "List the visits: what each node or agent took and wrote", "visits"),
        Key("dollar_sign", "cost", "Show the cost by agent and by model", "cost"),
        Key("D", "compare", "Compare this fork with its origin", "compare"),
        Key("t", "timeline", "Show the timeline, with tokens and cost", "timeline"),
        Key("slash", "search", "Search the parent and every child", "search", comes_first=True),
        Key("f", "filter", "Filter the children by status", "filter"),
        Key(
            "s",
            "parent_state",
            "Show the parent's state and what came back",
            "state",
            function_key="f2",
        ),
    ),
    "Act": (
        Key("i", "type", "Write a message", "write", comes_first=True),
        Key("I", "input", "Start an attached run with JSON, from its template"),
        Key(
            "a",
            "answer",
            "Open the inbox of approvals and questions",
            "answer",
            function_key="f3",
            letter="y",
            then="There, ctrl+y approves.",
        ),
        Key("E", "edit", "Edit the marked message, to fork the thread there", "edit"),
        Key("m", "steer_child", "Steer the selected child", "steer"),
        Key(
            "ctrl+x",
            "stop_child",
            "Stop the selected child",
            "stop child",
            letter="x",
            needs_intent=True,
        ),
        Key(
            "ctrl+r",
            "retry_child",
            "Retry the selected child",
            "retry",
            letter="r",
            needs_intent=True,
        ),
        Key("ctrl+d", "delete_child", "Delete the selected retained agent", letter="d"),
        Key(
            "f5",
            "resume",
            "Resume a run that was stopped or failed",
            "resume",
            letter="c",
            needs_intent=True,
        ),
        Key(
            "ctrl+c",
            "interrupt",
            "Copy the selection, else stop the run, else quit",
            "stop",
            needs_intent=True,
            in_palette=False,
            comes_first=True,
        ),
    ),
    "Time travel": (
        Key("g", "play", "Play or pause", "play/pause"),
        Key("comma", "step_back", "Step back", "back"),
        Key("full_stop", "step_forward", "Step forward", "forward"),
        Key("less_than_sign", "scrub_back", "Scrub back", "rewind"),
        Key("greater_than_sign", "scrub_forward", "Scrub forward", "skip"),
        Key("e", "first_error", "Go to the first error", "first error"),
        Key("l", "live", "Return to live", "live"),
    ),
    "Anywhere": (
        Key("escape", "go_back", "Go back", "back"),
        Key("P", "pin", "Pin the selected child to the wall, or unpin it", "pin"),
        Key("W", "wall", "Turn the wall of children off or on, for good", "wall"),
        Key("right_square_bracket", "turn_page", "Turn the page of a wide terminal's last column"),
        Key("z", "maximise", "Maximise the pane, or restore it"),
        Key("C", "copy", "Copy the selection, the message or the child's result"),
        Key("ctrl+o", "threads", "Open another thread", letter="T", needs_intent=True),
        Key("f9", "switch_theme", "Switch between the light and dark themes"),
        Key(
            "ctrl+p",
            "command_palette",
            "Open the command palette",
            "commands",
            in_palette=False,
            comes_first=True,
        ),
        Key("question_mark", "help", "List the keys", "help", function_key="f1"),
        Key("ctrl+q", "quit", "Quit", "quit", letter="q", needs_intent=True, comes_first=True),
    ),
}
KEYS = {key.action: key for group in GROUPS.values() for key in group}


def bindings() -> list[BindingType]:
    made: list[BindingType] = []
    for key in KEYS.values():
        for name in key.names:
            made.append(Binding(name, f"do({key.action!r})", priority=key.comes_first))
        if key.letter:
            made.append(Binding(key.letter, f"advise({key.action!r})"))
    return made


class Focus(Enum):
    """The kind of pane that has the focus. Each value heads that pane's keys in the help."""

    LIST = "In a list of children"
    TRANSCRIPT = "In a transcript"
    STATE = "In the state"
    PROMPT = "In the prompt"


PANE_HELP = {
    Focus.LIST: {
        "↑ ↓": "Select a child",
        "enter": "Open its transcript and state",
        "tab": "Go to the next pane",
    },
    Focus.TRANSCRIPT: {
        "↑ ↓ end": "Scroll, or follow the end again",
        "j k": "Mark the next or previous message",
        "n p": "Go to the next or previous tool call",
        "space o": "Unfold that call, or all of them",
        "enter": "Open the child that the call started",
        "tab": "Go to the next pane",
    },
    Focus.STATE: {
        "↑ ↓": "Scroll",
        "tab": "Go to the next pane",
    },
    Focus.PROMPT: {
        "enter": "Send; during a run, steer",
        "ctrl+j": "Start a new line; so may shift+enter",
        "↑ ↓": "Recall an earlier message",
        "@ →": "Speak to one agent, and complete its name",
        "esc": "Leave the prompt, for the letter keys below",
    },
}
PANE_HINTS = {
    Focus.LIST: [Hint("enter", "enter", "open")],
    Focus.TRANSCRIPT: [
        Hint("k", "j k", "message"),
        Hint("n", "n", "call"),
        Hint("space", "space", "unfold"),
    ],
    Focus.STATE: [],
    Focus.PROMPT: [Hint("enter", "enter", "send"), Hint("ctrl+j", "ctrl+j", "new line")],
}


def help_for(focus: Focus) -> dict[str, dict[str, str]]:
    """The effect of each key under its heading, with the focused pane's keys first."""
    groups = {focus.value: PANE_HELP[focus]}
    for title, keys in GROUPS.items():
        groups[title] = {" ".join(key.shown): key.effect for key in keys}
    return groups
