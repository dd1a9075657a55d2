"""Reads the calls of a thread, and what its user did, out of its events and steps."""

from collections import defaultdict
from collections.abc import Iterator

from agent_cockpit.core import events as ev
from agent_cockpit.core.engine.agents.compaction import TOO_LONG
from agent_cockpit.core.engine.running.replay import to_run_again
from agent_cockpit.core.engine.running.reuse import content as contents
from agent_cockpit.core.engine.running.reuse.content import QUESTION, TOOL, Content
from agent_cockpit.core.engine.running.reuse.offline import tool_calls_in
from agent_cockpit.core.engine.running.reuse.plan import (
    DirectAsk,
    PlannedRun,
    RecordedCall,
    Steering,
    Window,
)
from agent_cockpit.core.engine.running.reuse.requests import requests_in
from agent_cockpit.core.engine.step_ids import StepId
from agent_cockpit.core.store.fork import Origin
from agent_cockpit.core.store.journal import StepRecord
from agent_cockpit.core.store.sealing import is_restored

Records = dict[StepId, StepRecord]


class Record:
    """A Record is the first runs of an origin, taken apart by run."""

    def __init__(self, origin: Origin, most_runs: int | None) -> None:
        self.origin = origin
        self.events: list[list[ev.Event]] = []
        """Of each run."""
        for event in origin.events:
            if isinstance(event, ev.RunStarted) and not event.resumed:
                self.events.append([])
            if self.events:
                self.events[-1].append(event)
        self._last_run = len(self.events)
        self.events = self.events[:most_runs]
        self.all_events = [event for run in self.events for event in run]
        self.steps: Records = {}
        self._steps_of: defaultdict[int, Records] = defaultdict(dict)
        for record in origin.steps:
            id = StepId(record.id)
            if id.run is not None and id.run <= len(self.events):
                self.steps[id] = record
                self._steps_of[id.run][id] = record

    # What the user did

    def runs(self) -> list[PlannedRun]:
        return [self._run(number) for number in range(1, len(self.events) + 1)]

    def _run(self, number: int) -> PlannedRun:
        steps = self._steps_of[number]
        run = PlannedRun(asks=list(_direct_asks(steps)))
        prompts = {}
        steered = set()
        for event in self.events[number - 1]:
            if isinstance(event, ev.RunStarted):
                run.outcome = None
            elif isinstance(event, ev.RunEnded):
                run.outcome = event.outcome
                run.error = event.error
            elif isinstance(event, ev.Steered) and event.sender is None:
                steered.add(event.message_id)
            elif isinstance(event, ev.Steered):
                run.is_racy = True
            elif isinstance(event, ev.StateUpdated) and StepId(event.step or "").is_prompt:
                run.state = event.values
            elif isinstance(event, ev.MessageDone) and event.step:
                if StepId(event.step).is_prompt:
                    prompts[event.message.id] = event.message
                elif event.message.id in steered:
                    run.steering.append(Steering(event.message.id, event.message.text, event.step))
        run.prompts = list(prompts.values())
        run.orders = {id.subject: record.result for id, record in steps.items() if id.is_order}
        if StepId.overlap(number) in steps or _shares_an_agent(steps):
            run.is_racy = True
        if number < self._last_run and run.outcome not in ("success", "error"):
            run.cut_after = list(_steps_reached(steps))
        return run

    # What was called

    def calls(self, *, is_offline: bool) -> list[RecordedCall]:
        """Offline, a result is used even if it failed at the very end, or has lost a secret."""
        of_first_release = self._contents_of_first_release()
        retried = {id.subject for id, each in self.steps.items() if _is_retry(id, each)}
        failed_last = to_run_again(self._steps_of[self._last_run])
        calls = []
        for id, record in self.steps.items():
            content = contents.in_hashes(record.input_hashes) or of_first_release.get(id)
            if not content or _is_consent(id, record):
                continue
            call = RecordedCall(id, content, record.result, record.kind == "failed")
            is_whole = is_restored(record.result) and id not in self.origin.without_secrets
            is_sound = is_offline or (is_whole and id not in failed_last)
            if not (is_sound and retried.isdisjoint(id.paths_down())):
                call.standing = "stale"
            calls.append(call)
        return calls

    def cut_off(self) -> list[str]:
        return [id.subject for id in self.steps if id.is_began and id.subject not in self.steps]

    def windows(self) -> dict[str, Window]:
        called = {
            event.step: event for event in self.all_events if isinstance(event, ev.ModelCalled)
        }
        found = {}
        model_at = {}
        for step, event in called.items():
            model_at[StepId(step or "").path] = event.model or ""
            if step and event.context_window:
                found[step] = Window(event.model or "", event.context_window)
        # A request that is seen to be too long is shortened with no call.
        for id, record in self.steps.items():
            is_unsent = (
                id not in called and id.path in model_at and "history" in record.input_hashes
            )
            if is_unsent and isinstance(record.result, dict) and record.result.get(TOO_LONG):
                found[id] = Window(model_at[id.path], record.result[TOO_LONG])
        return found

    def _contents_of_first_release(self) -> dict[str, Content]:
        """It hashed ids where a fork needs texts, but its events hold those."""
        hashes = {
            id: record.input_hashes
            for id, record in self.steps.items()
            if record.kind in ("done", "failed") and not contents.in_hashes(record.input_hashes)
        }
        found = {}
        model_steps = {id for id in hashes if "history" in hashes[id]}
        if model_steps:
            for step, request in requests_in(self.all_events, model_steps):
                found[step] = contents.of_conversation(request)
                if self.origin.settings.get("model_name"):
                    found[step]["model"] = self.origin.settings["model_name"]
        tool_calls = tool_calls_in(self.all_events)
        for id, parts in hashes.items():
            agent = id.agent_names()[-1]
            if "tool" in parts and id in tool_calls:
                call = tool_calls[id]
                found[id] = contents.of_call(agent, call.name, dict(sorted(call.args.items())))
            elif "tool" in parts:
                found[id] = _content(TOOL, agent, parts["tool"], parts["arguments"])
            elif "question" in parts:
                found[id] = _content(QUESTION, agent, parts["question"], parts["arguments"])
        return found


def _content(kind: str, agent: str, name: str, arguments: str) -> Content:
    return {"kind": kind, "agent": agent, "name": name, "arguments": arguments}


def _is_retry(id: StepId, record: StepRecord) -> bool:
    return id.is_order and record.result == "retry"


def _is_consent(id: StepId, record: StepRecord) -> bool:
    """The user's leave to make a call was for that once."""
    return id.is_answer and bool(record.result["approve"])


def _direct_asks(steps: Records) -> Iterator[DirectAsk]:
    last_turn: dict[str, str] = {}
    for id, record in steps.items():
        if id.is_asked:
            address, text, _sender, asked_by = record.result[:4]
            if asked_by is None:
                yield DirectAsk(id.subject, address, text, after=last_turn.get(address))
            last_turn[address] = id.subject


def _shares_an_agent(steps: Records) -> bool:
    """Whether two callers asked the same retained agent, whose history then holds their order."""
    callers: defaultdict[str, set[str]] = defaultdict(set)
    for id, record in steps.items():
        if id.is_asked:
            address, _text, _sender, asked_by = record.result[:4]
            callers[address].add(StepId(asked_by or "").path)
    return any(len(paths) > 1 for paths in callers.values())


def _steps_reached(steps: Records) -> Iterator[str]:
    for id, record in steps.items():
        if id.is_asked and record.result[3]:
            yield record.result[3]  # The step that waited for this turn.
        elif record.kind != "flag" and id == id.subject:
            yield id
        elif id.is_answer and not record.result["approve"]:
            yield id.subject
