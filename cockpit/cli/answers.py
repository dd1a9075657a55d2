"""The flags that answer questions, which `resume` and `attach` share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import wraps
from typing import Any

import click

from agent_cockpit.cli.options import Command
from agent_cockpit.core.analysis.answers import check_answers
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import parse_json
from agent_cockpit.core.view.questions import OpenQuestion

_OPTIONS = (
    click.option("--approve", multiple=True, metavar="ID|all", help="Let a waiting call run."),
    click.option(
        "--deny", multiple=True, metavar="ID|all", help="Refuse a waiting call or question."
    ),
    click.option("--reason", default="", help="What the agents are told about the denials."),
    click.option("--edit", multiple=True, metavar="ID=JSON", help="Approve with these arguments."),
    click.option("--answer", multiple=True, metavar="ID=TEXT", help="Answer a question."),
)
_WAYS = {
    "approve": "--approve ID|all",
    "edit": "--edit ID=JSON",
    "respond": "--answer ID=TEXT",
    "reject": "--deny ID|all",
}


def answer_options(command: Command) -> Command:
    """Gives the command one `answers` in place of these flags."""

    @wraps(command)
    def with_answers(**given: Any) -> None:
        flags = {field.name: given.pop(field.name) for field in fields(AnswerFlags)}
        command(answers=AnswerFlags(**flags), **given)

    decorated: Command = with_answers
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


@dataclass(frozen=True, slots=True)
class AnswerFlags:
    """These are the answers as the command line gives them, before the questions are known."""

    approve: tuple[str, ...]
    deny: tuple[str, ...]
    reason: str
    edit: tuple[str, ...]
    answer: tuple[str, ...]

    def __post_init__(self) -> None:
        if "all" in self.approve and "all" in self.deny:
            raise InputError(
                "--approve all and --deny all contradict each other. Give one, or ids."
            )
        self._by_id()

    def __bool__(self) -> bool:
        return bool(self.approve or self.deny or self.edit or self.answer)

    def to_questions(
        self,
        pending: Mapping[str, OpenQuestion],
        yes: str | None = None,
        per_call: Callable[[Mapping[str, Answer]], Mapping[str, Answer]] = dict,
    ) -> dict[str, Answer]:
        """The answers by question id. `all` covers what is open now, never what is asked later.

        With `yes`, approving a question that wants words gives it those. `per_call` turns an
        answer to a whole batch into one for each of its calls.
        """
        answers = {}
        for id, question in pending.items():
            if "all" in self.deny:
                answers[id] = self._denial()
            elif "all" in self.approve and (question.kind == "approval" or yes):
                answers[id] = Answer()
        answers.update(per_call(self._by_id()))
        if yes:
            for id, question in pending.items():
                if question.kind == "question" and answers.get(id) == Answer():
                    answers[id] = Answer(text=yes)
        check_answers(pending, answers)
        return answers

    def _denial(self) -> Answer:
        return Answer(approve=False, text=self.reason)

    def _by_id(self) -> dict[str, Answer]:
        """The answers of the flags that name a question."""
        answers: dict[str, Answer] = {}

        def add(id: str, answer: Answer) -> None:
            if answers.setdefault(id, answer) != answer:
                raise InputError(f"{id} is answered in two ways. Give one.")

        edits = {}
        for flag in self.edit:
            id, _, arguments = flag.partition("=")
            edits[id] = _approval_with(id, arguments)
        for id in self.deny:
            if id != "all":
                add(id, self._denial())
        for flag in self.answer:
            id, _, text = flag.partition("=")
            add(id, Answer(text=text))
        for id in self.approve:
            if id != "all" and id not in edits:
                add(id, Answer())
        for id, approval in edits.items():
            add(id, approval)
        return answers


def ways_to_answer(pending: Mapping[str, OpenQuestion]) -> str:
    possible: set[str] = set()
    for question in pending.values():
        if question.kind == "approval":
            possible.update(question.decisions or ("approve", "edit", "reject"))
        elif question.kind == "question":
            possible.update(("respond", "reject"))
    ways = [way for decision, way in _WAYS.items() if decision in possible]
    if len(ways) <= 1:
        return "".join(ways)
    return f"{', '.join(ways[:-1])} or {ways[-1]}"


def _approval_with(id: str, arguments: str) -> Answer:
    try:
        args = parse_json(arguments)
    except ValueError:
        args = None
    if not isinstance(args, dict):
        raise InputError(f"""--edit needs a JSON object, as in --edit '{id}={{"title": "x"}}'.""")
    return Answer(args=args)
