"""Makes one call of the user's code in this process, within the limits on its time and output."""

from dataclasses import replace

from agent_cockpit.core.engine.host import Action, Effect
from agent_cockpit.core.engine.limits import Limits
from agent_cockpit.core.engine.tools.outcome import Failed, Outcome, Returned
from agent_cockpit.core.engine.tools.running_call import MOST_YIELDED, RunningCall
from agent_cockpit.core.engine.tools.time_limit import outcome_within
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.text.secrets import HIDDEN, markers_in


async def perform(effect: Effect, call: Action, limits: Limits) -> Outcome:
    """Make the call. Whatever goes wrong in it is its outcome.

    A tool's result is for a model, so it becomes text with no secrets in it. The result of a
    function node or a step is for the user's own code, which gets it whole.
    """
    is_tool = effect.kind == "tool"
    if is_tool:
        running = RunningCall(effect.key, limits.tool_output, may_be_cut=True, attachments=[])
    else:
        running = RunningCall(effect.key, max(limits.tool_output, MOST_YIELDED))

    outcome = await outcome_within(limits.tool_seconds, effect.name, call, running.context())
    if outcome is None:
        return _noting_markers(_out_of_time(effect, running, limits))
    if isinstance(outcome, Failed):
        error = _cut(outcome.error, running, limits)
        return _noting_markers(replace(outcome, error=error))
    if is_tool:
        result = _result_as_text(outcome.value, running, limits)
        return replace(result, attachments=tuple(running.attachments or ()))
    return outcome


def _out_of_time(effect: Effect, running: RunningCall, limits: Limits) -> Failed:
    late = f"{effect.name} was stopped after {limits.tool_seconds:g} seconds (limits.tool_seconds)."
    if effect.kind != "tool" or running.output_so_far is None:
        return Failed(late)
    output = running.output_so_far()
    if not output:
        return Failed(late)
    text = _result_as_text(output, running, limits).value
    return Failed(f"{late} Its output until then:\n{text}")


def _noting_markers(failure: Failed) -> Failed:
    """An error comes with its secrets hidden already, so each marker in it is taken for ours."""
    markers = set(markers_in(failure.error))
    if HIDDEN in failure.error:
        markers.add(HIDDEN)
    return replace(failure, hidden=tuple(sorted(markers)) or None)


def _result_as_text(value: Json, running: RunningCall, limits: Limits) -> Returned:
    text = _cut(as_text(running.hide_in_value(value)), running, limits)
    made = tuple(marker for marker in sorted(running.markers_made) if marker in text)
    if made or markers_in(text):
        return Returned(text, made)
    return Returned(text)


def _cut(text: str, running: RunningCall, limits: Limits) -> str:
    most = limits.tool_output
    if running.was_cut:
        notice = f"[Cut at {most:,} characters, and the tool was stopped: limits.tool_output.]"
    elif len(text) > most:
        notice = f"[Cut at {most:,} of {len(text):,} characters: limits.tool_output.]"
    else:
        return text
    return f"{text[:most]}\n{notice}"
