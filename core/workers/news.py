"""What a job tells the conductor of its thread, and the rows in which the inbox holds that."""

from dataclasses import dataclass

from agent_cockpit.core.engine.tools.outcome import Outcome, outcome_from_json, outcome_to_json
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.store.codec import read_fields


@dataclass(frozen=True, slots=True)
class CutOff:
    """An earlier attempt died with its worker, and the call may not be repeated unasked."""


@dataclass(frozen=True, slots=True)
class OverLimit:
    """The run spent its cap while this model call waited, so the call was not made."""

    error: str


@dataclass(frozen=True, slots=True)
class NoAnswer:
    """A model call has failed after using these tokens."""

    error: str
    usage: Usage | None


@dataclass(frozen=True, slots=True)
class Overflow:
    """The request was too long for the model."""

    error: str
    context_window: int | None


JobOutcome = Outcome | CutOff | OverLimit | NoAnswer | Overflow


@dataclass(frozen=True, slots=True)
class Began:
    worker: str


@dataclass(slots=True)
class Said:
    """More of a reply. It grows until it is posted."""

    text: str
    thinking: str


@dataclass(frozen=True, slots=True)
class Retrying:
    reason: str
    usage: Usage | None = None


@dataclass(frozen=True, slots=True)
class Cautioned:
    warning: str


@dataclass(frozen=True, slots=True)
class Done:
    outcome: JobOutcome
    usage: Usage | None = None


Fact = Began | Said | Retrying | Cautioned | Done


@dataclass(frozen=True, slots=True)
class News:
    """One thing that has happened in one attempt at a job."""

    job: str
    attempt: str
    fact: Fact


def job_outcome_to_json(outcome: JobOutcome) -> dict[str, Json]:
    if isinstance(outcome, CutOff):
        return {"cut_off": True}
    if isinstance(outcome, OverLimit):
        return {"error": outcome.error, "over_limit": True}
    if isinstance(outcome, NoAnswer):
        return {"error": outcome.error, "usage": outcome.usage}
    if isinstance(outcome, Overflow):
        return {"error": outcome.error, "context_window": outcome.context_window}
    return outcome_to_json(outcome)


def job_outcome_from_json(stored: dict[str, Json]) -> JobOutcome:
    if stored.get("cut_off"):
        return CutOff()
    if stored.get("over_limit"):
        return OverLimit(stored["error"])
    if "context_window" in stored:
        return Overflow(stored["error"], stored["context_window"])
    if "usage" in stored:
        usage = None if stored["usage"] is None else read_fields(Usage, stored["usage"])
        return NoAnswer(stored["error"], usage)
    return outcome_from_json(stored)


def news_to_row(news: News) -> list[Json]:
    """A database may hold rows that an earlier version wrote, so each form must stay readable."""
    start = [news.job, news.attempt]
    match news.fact:
        case Began(worker):
            return [*start, "began", worker]
        case Said(text, thinking):
            return [*start, "delta", text, thinking]
        case Retrying(reason, usage):
            return [*start, "retry", reason, usage]
        case Cautioned(warning):
            return [*start, "warn", warning]
        case Done(outcome, usage):
            return [*start, "done", job_outcome_to_json(outcome), usage]


def news_from_row(row: list[Json]) -> News:
    job, attempt, *fact = row
    return News(job, attempt, _read_fact(fact))


def _read_fact(stored: list[Json]) -> Fact:
    match stored:
        case ["began", worker]:
            return Began(worker)
        case ["delta", text, thinking]:
            return Said(text, thinking)
        case ["retry", reason] | ["retry", reason, None]:
            return Retrying(reason)
        case ["retry", reason, usage]:
            return Retrying(reason, read_fields(Usage, usage))
        case ["warn", warning]:
            return Cautioned(warning)
        case ["done", outcome] | ["done", outcome, None]:
            return Done(job_outcome_from_json(outcome))
        case ["done", outcome, usage]:
            return Done(job_outcome_from_json(outcome), read_fields(Usage, usage))
    raise ValueError(f"The inbox holds news of an unknown kind: {stored[0]!r}")
