"""A batch is several calls that a server asks about at once. Each call is a question of its own."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping, nested


@dataclass(frozen=True, slots=True)
class BatchPlace:
    """This is where one call stands in its batch. It is kept in the question's `form`."""

    id: str
    """The server's id for the whole batch."""
    number: int
    """From 1."""
    name: str
    """Of the tool."""

    @property
    def question_id(self) -> str:
        return f"{self.id}.{self.number}"

    @property
    def label(self) -> str:
        """The key of this call's arguments, in an edit of the whole batch."""
        return f"{self.number}. {self.name}"

    def as_form(self) -> JsonObject:
        return {"batch": asdict(self)}


def place_of(asked: ev.Asked) -> BatchPlace | None:
    stored = mapping(nested(asked.form, "batch"))
    if stored.keys() != {"id", "number", "name"}:
        return None
    return BatchPlace(**stored)


def server_id(asked: ev.Asked) -> str:
    """The id by which the server knows the question. The calls of a batch share one."""
    place = place_of(asked)
    return place.id if place else asked.question_id


def answers_per_call(
    answers: Mapping[str, Answer], questions: Iterable[ev.Asked]
) -> dict[str, Answer]:
    """An answer to a batch's id goes to each of its calls that has none of its own."""
    batches: dict[str, list[BatchPlace]] = {}
    for asked in questions:
        if place := place_of(asked):
            batches.setdefault(place.id, []).append(place)
    of_batches: dict[str, Answer] = {}
    of_calls = {}
    for id, answer in answers.items():
        if id in batches:
            of_batches |= _spread(answer, batches[id])
        else:
            of_calls[id] = answer
    return of_batches | of_calls


def _spread(answer: Answer, places: list[BatchPlace]) -> dict[str, Answer]:
    if answer.args is None:
        return {place.question_id: answer for place in places}
    check_labels(answer.args, [place.label for place in places])
    return {
        place.question_id: replace(answer, args=answer.args.get(place.label)) for place in places
    }


def check_labels(edits: JsonObject, labels: list[str]) -> None:
    """An edit that names no call must not leave them all to run as they are."""
    for key, args in edits.items():
        if key not in labels or not isinstance(args, dict):
            raise InputError(
                f"An edit of several calls holds an object for each, under its label, and "
                f"{key!r} is not that. {suggest(key, labels)}"
            )
