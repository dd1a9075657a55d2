"""Where a thread's last run stands, and what that rules out. Every driver keeps one account."""

from enum import Enum, auto

from agent_cockpit.core import events as ev
from agent_cockpit.core.driver import Ability

STILL_READING = "The thread is still being read."
STILL_WORKING = "The run is still going. Wait for it, or stop it first."
NOTHING_RUNNING = "Nothing is running."
NOTHING_TO_RESUME = "There is nothing to resume: the last run finished."
ONLY_RETAINED = "Only a retained agent can be deleted."


class RunState(Enum):
    NEW = auto()
    """The thread has had no run."""
    RUNNING = auto()
    IDLE = auto()
    """The run is open on workers, and can do nothing more until someone answers."""
    PAUSED = auto()
    """The run ended with questions open."""
    STOPPED = auto()
    FAILED = auto()
    FINISHED = auto()
    ENDED = auto()
    """The stream stopped, and did not say how the run went."""


class _Sign(Enum):
    """What an event says about its run."""

    START = auto()
    IDLING = auto()
    WORK = auto()
    SUCCESS = auto()
    ERROR = auto()
    PAUSE = auto()
    ABORT = auto()
    SILENCE = auto()


# A key of None stands for every state. A sign that has no entry leaves the state as it is.
# A start or an end counts in any state: a worker takes over a run that never ended, and a paused
# run ends again when it is left for a new message.
_TRANSITIONS: dict[tuple[RunState | None, _Sign], RunState] = {
    (None, _Sign.START): RunState.RUNNING,
    (RunState.RUNNING, _Sign.IDLING): RunState.IDLE,
    (RunState.IDLE, _Sign.WORK): RunState.RUNNING,
    (None, _Sign.SUCCESS): RunState.FINISHED,
    (None, _Sign.ERROR): RunState.FAILED,
    (None, _Sign.PAUSE): RunState.PAUSED,
    (None, _Sign.ABORT): RunState.STOPPED,
    (None, _Sign.SILENCE): RunState.ENDED,
}
_ENDINGS: dict[ev.Outcome | None, _Sign] = {
    "success": _Sign.SUCCESS,
    "error": _Sign.ERROR,
    "interrupted": _Sign.PAUSE,
    "aborted": _Sign.ABORT,
    None: _Sign.SILENCE,
}
_TURNING_EVENTS = (ev.RunStarted, ev.RunEnded, ev.Idled)


class RunStatus:
    """A RunStatus folds a thread's events into the state of its last run."""

    def __init__(self) -> None:
        self.state = RunState.NEW
        self.outcome: ev.Outcome | None = None
        """How the last run ended. None while it goes on."""
        self.runs = 0
        """How many runs the thread has had. One that is resumed counts once."""
        self.starts = 0
        """How often a run has begun or been resumed."""

    def apply(self, event: ev.Event) -> None:
        # Most events are tokens of a run that is going, and change nothing.
        if self.state is RunState.RUNNING and not isinstance(event, _TURNING_EVENTS):
            return
        self.state = _next_state(self.state, _sign_of(event))
        if isinstance(event, ev.RunStarted):
            self.outcome = None
            self.starts += 1
            if not event.resumed:
                self.runs += 1
        elif isinstance(event, ev.RunEnded):
            self.outcome = event.outcome

    @property
    def is_running(self) -> bool:
        """Whether a run has begun and not ended, even if it only waits for an answer."""
        return self.state in (RunState.RUNNING, RunState.IDLE)

    @property
    def is_unfinished(self) -> bool:
        """Whether the last run has more to do, now or when it is resumed."""
        return self.state not in (RunState.NEW, RunState.FINISHED)

    def refusal(self, ability: Ability, *, is_busy: bool) -> str | None:
        """Why the run as a whole cannot take this command; None if it can.

        `is_busy` is the driver's word that work is under way, which it may know before any event
        says so. What can be done to one child is for the driver to add.
        """
        if ability == "delete":
            return ONLY_RETAINED
        if ability in ("send", "resume"):
            if is_busy:
                return STILL_WORKING
            if ability == "resume" and not self.is_unfinished:
                return NOTHING_TO_RESUME
            return None
        if is_busy:
            return None
        if self.is_unfinished:
            return f"{NOTHING_RUNNING} Resume the run first."
        return NOTHING_RUNNING


def _sign_of(event: ev.Event) -> _Sign:
    if isinstance(event, ev.RunStarted):
        return _Sign.START
    if isinstance(event, ev.RunEnded):
        return _ENDINGS[event.outcome]
    if isinstance(event, ev.Idled):
        return _Sign.IDLING
    return _Sign.WORK


def _next_state(state: RunState, sign: _Sign) -> RunState:
    if (state, sign) in _TRANSITIONS:
        return _TRANSITIONS[state, sign]
    return _TRANSITIONS.get((None, sign), state)
