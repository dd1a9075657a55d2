"""When an agent began. ADK's first sign of one is its first word, which may come much later."""

from collections import defaultdict
from dataclasses import dataclass

from agent_cockpit.core.branch import ROOT, Branch, Segment

_OWN_WORK = Segment("group", "own work")
_UNNAMED_FAN_OUT = Segment("group", "unnamed fan-out")


@dataclass(slots=True)
class _Activity:
    """What has been heard on one branch and below it."""

    heard_at: float = 0
    step: Segment = _OWN_WORK
    """What the branch was last busy with."""
    step_began: float = 0


class StartTimes:
    """This takes an agent to have begun when the last thing that it had to wait for was heard."""

    def __init__(self) -> None:
        self._activity: defaultdict[Branch, _Activity] = defaultdict(_Activity)

    def begin_run(self, time: float | None) -> None:
        self._activity.clear()
        self._activity[ROOT].heard_at = time or 0

    def hear(self, branch: Branch, time: float | None) -> float | None:
        """Take note of an event. Gives the time at which its work could begin."""
        if time is None:
            return None
        began = self._activity[branch].heard_at
        for length in range(len(branch) + 1):
            activity = self._activity[branch[:length]]
            step = _step_towards(branch[length:])
            if step != activity.step:
                activity.step = step
                activity.step_began = activity.heard_at
            began = max(began, activity.step_began)
            activity.heard_at = max(activity.heard_at, time)
        return min(began or time, time)


def _step_towards(below: Branch) -> Segment:
    if not below:
        return _OWN_WORK
    return below[0] if below[0].kind == "group" else _UNNAMED_FAN_OUT
