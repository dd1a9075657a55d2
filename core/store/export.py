"""A thread as lines of strict JSON: a header, then its events, and last its steps.

`replay` reads the events back, and `fork` the steps too.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from agent_cockpit.core.formats.json import Json, strict_json
from agent_cockpit.core.store.codec import EXPORT_VERSION, as_stored, to_json
from agent_cockpit.core.store.hiding import hidden
from agent_cockpit.core.store.journal import CONTENT, Journal, StepRecord, Thread
from agent_cockpit.core.store.playback import about_thread
from agent_cockpit.core.store.sealing import is_restored


def export_lines(journal: Journal, thread: Thread) -> Iterator[str]:
    about = about_thread(thread)
    # Before the events, so that a thread which is running has no step without what led to it.
    steps = [step for step in journal.steps(thread, "") if _is_exported(step)]
    header = {
        "cockpit_export": EXPORT_VERSION,
        "thread": about.thread,
        "root": about.root,
        "model": hidden(about.model),
        "source": about.source,
    }
    if about.source == "cockpit":
        header |= {"uuid": thread.uuid, "steps": len(steps), **hidden(_how_it_ran(thread.settings))}
    yield to_json(header)
    for page in journal.pages(thread):
        for event in page:
            yield _line_of({"kind": type(event).__name__, "event": event})
    yield from map(_line_of_step, steps)


def _how_it_ran(settings: Mapping[str, Json]) -> dict[str, Json]:
    """No folder and no server is named: those are the business of whoever ran it."""
    model = settings.get("model")
    if model and model.startswith("script:"):
        model = f"script:{Path(model.removeprefix('script:')).name}"
    servers = settings.get("servers", {}).values()
    is_given = bool(settings.get("base_url")) or any(each.get("is_given") for each in servers)
    return {"team": settings.get("team"), "given_model": model, "given_server": is_given}


def _is_exported(step: StepRecord) -> bool:
    """A run's steps and a fork's lineage, but not the flags with which the thread is driven."""
    return step.id == "fork" or step.id.partition("/")[0].isdecimal()


def _line_of_step(step: StepRecord) -> str:
    result = hidden(step.result)
    entry: dict[str, Json] = {"step": replace(step, result=result, input_hashes=_hashes_of(step))}
    if result is not step.result or not is_restored(result):
        entry["without_secrets"] = True
    return _line_of(entry)


def _hashes_of(step: StepRecord) -> dict[str, str]:
    """Those for resuming are taken with any secrets, so only what a fork needs of them is kept."""
    content = {part: hash for part, hash in step.input_hashes.items() if part.startswith(CONTENT)}
    if content:
        return content
    return {part: hash for part, hash in step.input_hashes.items() if part != "instruction"}


def _line_of(entry: dict[str, Json]) -> str:
    line = to_json(entry)
    if "NaN" in line or "Infinity" in line:
        return strict_json(as_stored(entry), separators=(",", ":"))
    return line
