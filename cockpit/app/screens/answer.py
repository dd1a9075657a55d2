"""The inbox: every open approval and question, from any depth, and the answer to one."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Static

from agent_cockpit.app.screens.dialog import Dialog
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.formats.json import as_text, parse_json
from agent_cockpit.core.text.display import clean, one_line, revealed
from agent_cockpit.core.view.questions import OpenQuestion
from agent_cockpit.widgets.base.sections import Section, Sections
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.inputs.editor import Editor
from agent_cockpit.widgets.inputs.field import Field

_MOST_LISTED = 5


@dataclass(frozen=True, slots=True)
class GivenAnswer:
    question_id: str
    answer: Answer


class _Mode(Enum):
    """What the user is doing about the question. Each value is the keys that finish it."""

    CHOOSING = "ctrl+y approve · ctrl+n deny · ctrl+e edit"
    DENYING = "ctrl+s deny"
    EDITING = "ctrl+s approve with these arguments"
    REPLYING = "ctrl+s answer"


class AnswerScreen(Dialog[GivenAnswer]):
    """The dialog in which the user answers one question.

    A letter opens it, so only a chord sends an answer: a server may take any words for a yes. It
    closes after each answer, so that a repeated key cannot approve what nobody has read.
    """

    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+y", "approve"),
        Binding("ctrl+n", "deny"),
        Binding("ctrl+e", "edit"),
        Binding("ctrl+s", "send"),
        Binding("y,n,e,enter", "name_the_chords"),
        Binding("tab", "turn(1)", priority=True),
        Binding("shift+tab", "turn(-1)", priority=True),
        Binding("escape", "dismiss"),
    ]

    def __init__(self, questions: Sequence[OpenQuestion]) -> None:
        super().__init__()
        self._questions = questions
        self._number = 0
        self._mode = _Mode.CHOOSING
        self._box = Vertical(id="dialog")
        self._queue = Static(id="queue")
        self._asked = Sections("asked")
        self._editor = Editor()
        self._problem = Static(id="problem")
        self._words = Field()

    @property
    def _question(self) -> OpenQuestion:
        return self._questions[self._number]

    @property
    def _has_several(self) -> bool:
        return len(self._questions) > 1

    def compose(self) -> ComposeResult:
        with self._box:
            yield self._queue
            yield self._asked
            yield self._editor
            yield self._problem
            yield self._words

    def on_mount(self) -> None:
        self._show_question()

    def action_turn(self, by: int) -> None:
        if self._has_several:
            self._number = (self._number + by) % len(self._questions)
            self._show_question()

    def action_approve(self) -> None:
        if self._mode is _Mode.CHOOSING:
            self._give(Answer())

    def action_deny(self) -> None:
        if self._mode is _Mode.CHOOSING:
            self._words.placeholder = "Why not? The agent is told. It may be empty"
            self._enter(_Mode.DENYING)

    def action_edit(self) -> None:
        if self._mode is _Mode.CHOOSING:
            self._editor.text = _editable_arguments(self._question)
            self._enter(_Mode.EDITING)

    def action_send(self) -> None:
        words = self._words.value.strip()
        if self._mode is _Mode.EDITING:
            self._approve_edited()
        elif self._mode is _Mode.DENYING:
            self._give(Answer(approve=False, text=words))
        elif self._mode is _Mode.CHOOSING:
            self.action_name_the_chords()
        elif words:
            self._give(Answer(text=words))
        else:
            self._show_problem("Write your answer first.")

    def on_input_submitted(self) -> None:
        self.action_name_the_chords()

    def action_name_the_chords(self) -> None:
        if self._mode is _Mode.CHOOSING:
            self._show_problem("Press ctrl+y to approve, ctrl+n to deny or ctrl+e to edit.")
        else:
            self._show_problem("Press ctrl+s to send this.")

    def _approve_edited(self) -> None:
        try:
            arguments = parse_json(self._editor.text)
        except ValueError as error:
            self._show_problem(f"The arguments must be a JSON object: {error}")
            return
        if isinstance(arguments, dict):
            self._give(Answer(args=arguments))
        else:
            self._show_problem("The arguments must be a JSON object: it is not in braces")

    def _give(self, answer: Answer) -> None:
        self.dismiss(GivenAnswer(self._question.id, answer))

    def _show_question(self) -> None:
        title = f"{_asker(self._question)} asks"
        if self._has_several:
            title += f" · {self._number + 1} of {len(self._questions)}"
        self._box.border_title = Text(title)
        self._show_queue()
        self._asked.show(_sections(self._question))
        self._words.value = ""
        if self._question.kind == "question":
            self._words.placeholder = "Your answer"
            self._enter(_Mode.REPLYING)
        else:
            self._enter(_Mode.CHOOSING)

    def _show_queue(self) -> None:
        """List the questions around this one."""
        centred = self._number - _MOST_LISTED // 2
        first = max(0, min(centred, len(self._questions) - _MOST_LISTED))
        listed = self._questions[first : first + _MOST_LISTED]
        rows = [_row(question, is_shown=question is self._question) for question in listed]
        self._queue.update(Text("\n").join(rows))
        self._queue.display = self._has_several

    def _enter(self, mode: _Mode) -> None:
        self._mode = mode
        self._problem.display = False
        self._asked.display = mode is not _Mode.EDITING
        self._editor.display = mode is _Mode.EDITING
        self._words.display = mode in (_Mode.DENYING, _Mode.REPLYING)
        if mode is _Mode.CHOOSING:
            self._asked.focus()
        elif mode is _Mode.EDITING:
            self._editor.focus()
        else:
            self._words.focus()
        others = " · tab next" if self._has_several else ""
        self._box.border_subtitle = Text(f"{mode.value}{others} · esc later")

    def _show_problem(self, problem: str) -> None:
        self._problem.update(Text(clean(problem)))
        self._problem.display = True


def _sections(question: OpenQuestion) -> list[Section]:
    sections = [Section([], revealed(question.text), style=look.STRONG)]
    for name, value in (question.args or {}).items():
        shown = revealed(as_text(value, indent=2))
        sections.append(Section([], shown, note=revealed(name), note_style=look.MUTED))
    return sections


def _editable_arguments(question: OpenQuestion) -> str:
    """The arguments as JSON, escaped if they hold anything that a terminal would hide or act on."""
    text = json.dumps(question.args, indent=2, ensure_ascii=False)
    if revealed(text) == text:
        return text
    return json.dumps(question.args, indent=2)


def _row(question: OpenQuestion, *, is_shown: bool) -> Text:
    return Text.assemble(
        ("▎" if is_shown else " ", look.ACCENT),
        (_asker(question), look.STRONG if is_shown else look.MUTED),
        (f"  {one_line(question.text)}", look.MUTED),
    )


def _asker(question: OpenQuestion) -> str:
    path = []
    if question.child:
        path = [node.name for node in question.child.node.path()]
    if question.asker and question.asker not in path:
        path.append(question.asker)
    return one_line(" › ".join(path) or "the run")
