"""The inbox: every open approval and question, from any depth, and the answer to one."""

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
from agent_cockpit.widgets.inputs.editor import Editor, editable_json
from agent_cockpit.widgets.inputs.field import Field

_MOST_LISTED = 5


@dataclass(frozen=True, slots=True)
class GivenAnswer:
    question_id: str
    answer: Answer


@dataclass(frozen=True, slots=True)
class _Choice:
    chord: str
    verb: str


_CHOICES = {
    "approve": _Choice("ctrl+y", "approve"),
    "reject": _Choice("ctrl+n", "deny"),
    "edit": _Choice("ctrl+e", "edit"),
    "respond": _Choice("ctrl+t", "give its result"),
}
"""By the name of the decision."""
_USUAL_DECISIONS = ("approve", "reject", "edit")


class _Mode(Enum):
    """What the user is doing about the question. Each value is the keys that finish it."""

    CHOOSING = ""
    """Its keys depend on the decisions that the question allows."""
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
        Binding("ctrl+a", "always"),
        Binding("ctrl+n", "deny"),
        Binding("ctrl+e", "edit"),
        Binding("ctrl+t", "respond"),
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
        if self._may_choose("approve"):
            self._give(Answer())

    def action_always(self) -> None:
        if self._mode is _Mode.CHOOSING and self._question.tool:
            self._give(Answer(always=True))

    def action_deny(self) -> None:
        if self._may_choose("reject"):
            self._words.placeholder = "Why not? The agent is told. It may be empty"
            self._enter(_Mode.DENYING)

    def action_edit(self) -> None:
        if self._may_choose("edit"):
            self._editor.text = editable_json(self._question.args)
            self._enter(_Mode.EDITING)

    def action_respond(self) -> None:
        if self._may_choose("respond"):
            self._words.placeholder = "The result that the agent gets. The tool does not run"
            self._enter(_Mode.REPLYING)

    def _may_choose(self, decision: str) -> bool:
        if self._mode is not _Mode.CHOOSING:
            return False
        if _CHOICES[decision] in _choices_for(self._question):
            return True
        self._show_problem(f"This call does not allow that. {self._chords_in_words()}")
        return False

    def _chords_in_words(self) -> str:
        ways = [f"{each.chord} to {each.verb}" for each in _choices_for(self._question)]
        if len(ways) > 1:
            return f"Press {', '.join(ways[:-1])} or {ways[-1]}."
        return f"Press {ways[0]}." if ways else "Cockpit can give none of its decisions."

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
            self._show_problem(self._chords_in_words())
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
        keys = [mode.value]
        if mode is _Mode.CHOOSING:
            keys = [f"{each.chord} {each.verb}" for each in _choices_for(self._question)]
        if self._has_several:
            keys.append("tab next")
        self._box.border_subtitle = Text(" · ".join([*keys, "esc later"]))

    def _show_problem(self, problem: str) -> None:
        self._problem.update(Text(clean(problem)))
        self._problem.display = True


def _choices_for(question: OpenQuestion) -> list[_Choice]:
    allowed = _USUAL_DECISIONS if question.decisions is None else question.decisions
    return [choice for decision, choice in _CHOICES.items() if decision in allowed]


def _sections(question: OpenQuestion) -> list[Section]:
    sections = [Section([], revealed(question.text), style=look.STRONG)]
    if question.tool:
        always = f"ctrl+a allows {one_line(question.tool)} for the rest of this run."
        sections.append(Section([], always, style=look.MUTED))
    if question.description and question.tool:
        sections.append(Section([], revealed(question.description), note="What it would change"))
    elif question.description:
        sections.append(Section([], revealed(question.description), style=look.WARNING))
    for name, value in (question.args or {}).items():
        shown = revealed(as_text(value, indent=2))
        sections.append(Section([], shown, note=revealed(name), note_style=look.MUTED))
    return sections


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
