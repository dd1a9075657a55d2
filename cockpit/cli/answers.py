"""The flags that answer questions, which `resume` and `attach` share."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import wraps
from typing import Any

import click

from agent_cockpit.cli.options import Command
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import parse_json
from agent_cockpit.core.view.questions import OpenQuestion, check_answers

_OPTIONS = (
    click.option("--approve", multiple=True, metavar="ID|all", help="Let a waiting call run."),
    click.option(
        "--deny", multiple=True, metavar="ID|all", help="Refuse a waiting call or question."
    ),
    click.option("--reason", default="", help="What the agents are told about the denials."),
    click.option("--edit", multiple=True, metavar="ID=JSON", help="Approve with these arguments."),
    click.option("--answer", multiple=True, metavar="ID=TEXT", help="Answer a question."),
)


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

    def for_(
        self, pending: Mapping[str, OpenQuestion], yes: str | None = None
    ) -> dict[str, Answer]:
        """`all` covers what is open now, never what the run goes on to ask.

        With `yes`, approving a question that wants words gives it those.
        """
        answers = {}
        for id, question in pending.items():
            if "all" in self.deny:
                answers[id] = Answer(approve=False, text=self.reason)
            elif "all" in self.approve and (question.kind == "approval" or yes):
                answers[id] = Answer()
        for id, answer in (answers | self._by_id()).items():
            needs_words = id in pending and pending[id].kind == "question" and answer == Answer()
            answers[id] = Answer(text=yes) if yes and needs_words else answer
        check_answers(pending, answers)
        return answers

    def _by_id(self) -> dict[str, Answer]:
        given = [(id, Answer(approve=False, text=self.reason)) for id in self.deny if id != "all"]
        given += [
            (id, Answer(text=text)) for id, _, text in (p.partition("=") for p in self.answer)
        ]
        edits = {id: _arguments(id, text) for id, _, text in (p.partition("=") for p in self.edit)}
        given += [(id, Answer()) for id in self.approve if id != "all" and id not in edits]
        answers: dict[str, Answer] = {}
        for id, each in [*given, *edits.items()]:
            if answers.setdefault(id, each) != each:
                raise InputError(f"{id} is answered in two ways. Give one.")
        return answers


def ways_to_answer(pending: Mapping[str, OpenQuestion]) -> str:
    kinds = {question.kind for question in pending.values()}
    ways = ["--approve ID|all", "--edit ID=JSON"] * ("approval" in kinds)
    ways += ["--answer ID=TEXT"] * ("question" in kinds)
    return f"{', '.join(ways)} or --deny ID|all"


def _arguments(id: str, text: str) -> Answer:
    try:
        args = parse_json(text)
    except ValueError:
        args = None
    if not isinstance(args, dict):
        raise InputError(f"""--edit needs a JSON object, as in --edit '{id}={{"title": "x"}}'.""")
    return Answer(args=args)
