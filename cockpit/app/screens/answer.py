"""The inbox: every open approval and question, from any depth, and the answer to one."""

import json
from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Static, TextArea

from agent_cockpit.core.driver import Answer
from agent_cockpit.core.formats.json import as_text, parse_json
from agent_cockpit.core.text.display import clean, one_line, revealed
from agent_cockpit.core.view.questions import OpenQuestion
from agent_cockpit.widgets.base.sections import Section, Sections
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.inputs.field import Field

_LISTED = 5


class AnswerScreen(ModalScreen[tuple[str, Answer] | None]):
    """It closes after each answer, so that a repeated key cannot approve what nobody has read."""

    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "approve"),
        Binding("n", "deny"),
        Binding("e", "edit"),
        Binding("ctrl+s", "approve_edit", priority=True),
        Binding("tab", "turn(1)", priority=True),
        Binding("shift+tab", "turn(-1)", priority=True),
        Binding("escape", "dismiss"),
    ]

    def __init__(self, questions: Sequence[OpenQuestion]) -> None:
        super().__init__()
        self._questions, self._number = questions, 0
        self._dialog = Vertical(id="dialog")
        self._problem = Static(id="problem")
        self._queue = Static(id="queue")
        self._queue.display = len(questions) > 1
        self._scroller = Sections("asked")
        self._words, self._editor = Field(), TextArea(soft_wrap=True)
        self._editor.cursor_blink = False

    @property
    def _question(self) -> OpenQuestion:
        return self._questions[self._number]

    def compose(self) -> ComposeResult:
        with self._dialog:
            yield from (self._queue, self._scroller, self._editor, self._problem, self._words)

    def on_mount(self) -> None:
        self.action_turn(0)

    def action_turn(self, by: int) -> None:
        self._number = (self._number + by) % len(self._questions)
        question = self._question
        place = f" · {self._number + 1} of {len(self._questions)}" * (len(self._questions) > 1)
        self._dialog.border_title = Text(f"{_asker(question)} asks{place}")
        first = max(min(self._number - _LISTED // 2, len(self._questions) - _LISTED), 0)
        self._queue.update(
            Text("\n").join(map(self._row, self._questions[first : first + _LISTED]))
        )
        arguments = [
            Section(
                [], revealed(as_text(value, indent=2)), note=revealed(key), note_style=look.MUTED
            )
            for key, value in (question.args or {}).items()
        ]
        self._scroller.show([Section([], revealed(question.text), style=look.STRONG), *arguments])
        self._scroller.display, self._editor.display, self._problem.display = True, False, False
        if question.kind == "question":
            self._ask_for_words("Your answer", "enter answer")
        else:
            self._words.display = False
            self._scroller.focus()
            self._offer("y approve · n deny · e edit")

    def action_approve(self) -> None:
        if self._is_choosing:
            self.dismiss((self._question.id, Answer()))

    def action_deny(self) -> None:
        if self._is_choosing:
            self._ask_for_words("Why not? The agent is told. It may be empty", "enter deny")

    def action_edit(self) -> None:
        if self._is_choosing:
            text = json.dumps(self._question.args, indent=2, ensure_ascii=False)
            # Escaped, if it holds anything that a terminal would act on.
            self._editor.text = (
                text if revealed(text) == text else json.dumps(self._question.args, indent=2)
            )
            self._scroller.display, self._editor.display = False, True
            self._editor.focus()
            self._offer("ctrl+s approve with these arguments")

    def action_approve_edit(self) -> None:
        if not self._editor.display:
            return
        try:
            args = parse_json(self._editor.text)
            if not isinstance(args, dict):
                raise ValueError("it is not in braces")
        except ValueError as error:
            self._problem.update(Text(clean(f"The arguments must be a JSON object: {error}")))
            self._problem.display = True
        else:
            self.dismiss((self._question.id, Answer(args=args)))

    def on_input_submitted(self, message: Input.Submitted) -> None:
        message.stop()
        answers = self._question.kind == "question"
        if message.value.strip() or not answers:
            self.dismiss((self._question.id, Answer(approve=answers, text=message.value.strip())))

    def _row(self, question: OpenQuestion) -> Text:
        chosen = question is self._question
        return Text.assemble(
            ("▎" if chosen else " ", look.ACCENT),
            (_asker(question), look.STRONG if chosen else look.MUTED),
            (f"  {one_line(question.text)}", look.MUTED),
        )

    @property
    def _is_choosing(self) -> bool:
        return not (self._words.display or self._editor.display)

    def _ask_for_words(self, placeholder: str, keys: str) -> None:
        self._words.value, self._words.placeholder, self._words.display = "", placeholder, True
        self._words.focus()
        self._offer(keys)

    def _offer(self, keys: str) -> None:
        others = " · tab next" * (len(self._questions) > 1)
        self._dialog.border_subtitle = Text(f"{keys}{others} · esc later")


def _asker(question: OpenQuestion) -> str:
    path = [node.name for node in question.child.node.path()] if question.child else []
    if question.asker not in path:
        path += filter(None, [question.asker])
    return one_line(" › ".join(path) or "the run")
