"""Checks the answers that a user gives against the questions that are open."""

from collections.abc import Mapping

from agent_cockpit.core.driver import Answer
from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.view.questions import OpenQuestion


def check_answers(pending: Mapping[str, OpenQuestion], answers: Mapping[str, Answer]) -> None:
    """Raises InputError for an answer to no open question, or of the wrong kind."""
    for id, answer in answers.items():
        question = pending.get(id)
        if question is None:
            hint = suggest(id, pending) or "None is open, so resume without an answer."
            raise InputError(f"No open question has the id {id!r}. {hint}")
        if not answer.approve:
            continue
        if question.kind == "question" and not answer.text:
            raise InputError(f"{id} is a question, and needs words: --answer {id}=TEXT")
        if question.kind == "approval" and answer.text and question.decisions is None:
            raise InputError(f"{id} is an approval. Use --approve {id} or --deny {id}.")
