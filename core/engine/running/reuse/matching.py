"""Finds the call of the origin that a call of the fork is the same as."""

from collections import defaultdict
from collections.abc import Iterable

from agent_cockpit.core.engine.running.reuse.content import MODEL, Content, changed_parts, key_of
from agent_cockpit.core.engine.running.reuse.plan import RecordedCall
from agent_cockpit.core.engine.step_ids import StepId


class Matcher:
    """A Matcher pairs each call of a fork with at most one recorded call of the same content."""

    def __init__(self, calls: Iterable[RecordedCall]) -> None:
        self.by_step: dict[str, RecordedCall] = {}
        self._untaken: defaultdict[object, dict[str, RecordedCall]] = defaultdict(dict)
        for call in calls:
            self.by_step[call.step] = call
            self._untaken[key_of(call.content)][call.step] = call

    def take(self, step: StepId, content: Content) -> RecordedCall | None:
        """The call with the same key, even if another part differs or it is not to be reused.

        Equal calls may have had different results, so the one at the same place comes first.
        Another answers only once: a loop that calls until the result changes must get to call.
        """
        key = key_of(content)
        call = self.by_step.get(step)
        if call is None or key_of(call.content) != key:
            call = self._from_elsewhere(step, content)
        if call is not None:
            self._untaken[key].pop(call.step, None)
        return call

    def nearest(self, step: StepId, content: Content) -> RecordedCall | None:
        """The recorded call that this one seems to have taken the place of."""
        candidates = [self.by_step.get(step)]
        for call in self.by_step.values():
            if call.step in self._untaken[key_of(call.content)]:
                candidates.append(call)
        for call in filter(None, candidates):
            is_same_run = StepId(call.step).run == step.run
            parts = changed_parts(call.content, content)
            if is_same_run and not {"kind", "agent", "name"}.intersection(parts):
                return call
        return None

    def _from_elsewhere(self, step: StepId, content: Content) -> RecordedCall | None:
        candidates = list(self._untaken[key_of(content)].values())
        if content["kind"] != MODEL:
            # The world may have changed between two runs, and the user's mind too.
            candidates = [call for call in candidates if StepId(call.step).run == step.run]

        def distance(call: RecordedCall) -> tuple[bool, ...]:
            recorded = StepId(call.step)
            is_stale = call.standing == "stale" or bool(changed_parts(call.content, content))
            is_changed = call.edit is not None or call.standing == "redo"
            return is_stale, is_changed, recorded.run != step.run, recorded.path != step.path

        return min(candidates, key=distance, default=None)
