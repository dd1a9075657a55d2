"""What a fan-out hands on once its arms have ended."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from agent_cockpit.core.branch import Branch
from agent_cockpit.core.engine.host import ChildSpec
from agent_cockpit.core.engine.results import Result
from agent_cockpit.core.text.display import counted

_FAILURES_QUOTED = 5


def join(arms: Sequence[ChildSpec], results: Sequence[Result], start: Branch) -> Result:
    """The arms' results as one, in declared order, so that it does not matter which ended first."""
    handbacks = []
    for arm, result in zip(arms, results, strict=True):
        for handback in result.handbacks:
            handbacks.append(replace(handback, author=arm.label or handback.author))
    values = [result.value for result in results]
    exits_loop = any(result.exits_loop for result in results)
    return Result(tuple(handbacks), values, exits_loop=exits_loop, branch=start)


def arms_by_key(
    arms: Sequence[ChildSpec], results: Sequence[Result], start: Branch
) -> dict[str, tuple[Branch, ...]]:
    """The branches of the arms that wrote each state key. The join keeps the last one's value."""
    writers: defaultdict[str, list[Branch]] = defaultdict(list)
    for arm, result in zip(arms, results, strict=True):
        for key in result.writes:
            writers[key].append(start + arm.segments)
    return {key: tuple(branches) for key, branches in writers.items()}


def why_dead(
    name: str, results: Sequence[Result], joined: Result, stopped: Collection[str]
) -> str | None:
    """What to tell the user if every arm failed. To stop them all is not a failure."""
    if not all(result.failed for result in results):
        return None
    failures = [handback for handback in joined.handbacks if handback.id not in stopped]
    if not failures:
        return None
    lines = [f"Every arm of {name!r} failed. Mend the cause, then resume."]
    for handback in failures[:_FAILURES_QUOTED]:
        lines.append(f"{handback.author}: {handback.text}")
    if len(failures) > _FAILURES_QUOTED:
        lines.append(f"And {counted(len(failures) - _FAILURES_QUOTED, 'other')}.")
    return "\n".join(lines)
