"""What the agents of one run share."""

from collections import Counter
from collections.abc import Mapping

from agent_cockpit.core import events as ev
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.engine.history import History
from agent_cockpit.core.engine.host import RetainedAgents
from agent_cockpit.core.engine.running.activity import Activity
from agent_cockpit.core.engine.running.budget import Budget
from agent_cockpit.core.engine.running.open_thread import OpenThread, is_post
from agent_cockpit.core.engine.running.orders import Orders
from agent_cockpit.core.engine.running.outlet import Outlet
from agent_cockpit.core.engine.running.phases import Phases
from agent_cockpit.core.engine.running.replay import Replay
from agent_cockpit.core.engine.running.reuse.plan import PlannedRun
from agent_cockpit.core.engine.running.reuse.rerun import Rerun
from agent_cockpit.core.engine.running.user_input import Mail, Questions
from agent_cockpit.core.engine.step_ids import StepId, run_prefix
from agent_cockpit.core.store.journal import StepRecord


class Run:
    """A Run holds the parts that the agents of one run share, until it ends or pauses."""

    retained: RetainedAgents

    def __init__(
        self,
        thread: OpenThread,
        number: int,
        *,
        history: History,
        replay: Replay,
        earlier: list[ev.Event],
        posts: list[ev.Steered],
        answers: Mapping[str, Answer],
    ) -> None:
        """`earlier` is what this run emitted before it was resumed. `posts` are from other runs."""
        self.thread = thread
        self.number = number
        self.is_resumed = number == thread.status.runs
        self.limits = thread.team.limits
        self.history = history
        self.replay = replay
        self.phases = Phases()
        self.activity = Activity()
        self.budget = Budget(earlier)
        self.outlet = Outlet(
            thread, history, self.budget, replay, self.phases, self.activity, earlier
        )
        self.questions = Questions(answers, earlier, self.phases, self.activity, thread.allowed())
        self.mail = Mail([*posts, *earlier], replay, self.outlet)
        self.orders = Orders(self.activity)
        self.attempts = Counter(e.step for e in earlier if isinstance(e, ev.ModelCalled))
        """How often each model call was begun before the run was resumed."""
        self.rerun: Rerun | None = None
        """If it is a fork's run that goes through one of its origin's again."""
        if thread.fork and StepId.rerun(number) in replay.records:
            self.rerun = Rerun(thread.fork, number, self.activity, self.mail, earlier, replay)
        self._earlier = earlier

    @classmethod
    def new(cls, thread: OpenThread, planned: PlannedRun | None = None) -> "Run":
        """A fork gives what it has `planned`. Any other run leaves the rest of that plan."""
        number = thread.status.runs + 1
        flags = []
        if planned is None:
            thread.end_fork()
        else:
            flags.append(StepRecord(StepId.rerun(number), "flag", {}, None, []))
            for path, order in planned.orders.items():
                flags.append(StepRecord(StepId(path).order(), "flag", {}, order, []))
        if thread.history is None:
            thread.history = History([*thread.before_last_run, *thread.last_run])
        run = cls(
            thread,
            number,
            history=thread.history,
            replay=Replay(number, flags),
            earlier=[],
            posts=list(thread.posts.values()),
            answers={},
        )
        run.outlet.flag(StepId.strict(number))
        for flag in flags:
            run.outlet.flag(StepId(flag.id), flag.result)
        return run

    @classmethod
    def resumed(cls, thread: OpenThread, answers: Mapping[str, Answer]) -> "Run":
        """The thread's last run, to be run again from the top."""
        number = thread.status.runs
        records = thread.writer.journal.steps(thread.writer.thread, run_prefix(number))
        thread.history = None
        return cls(
            thread,
            number,
            history=History(thread.before_last_run),
            replay=Replay(number, records),
            earlier=list(thread.last_run),
            posts=_undelivered_posts(thread.before_last_run),
            answers=answers,
        )

    def take_as_done(self, turns: list[StepId]) -> None:
        """Take these retained turns from the journal, rather than running them again."""
        self.replay.excuse(turns)
        events_of: dict[StepId | None, list[ev.Event]] = {turn: [] for turn in turns}
        for event in self._earlier:
            turn = StepId(event.step or "").turn
            if event.mark and turn in events_of:
                events_of[turn].append(event)
        for events in events_of.values():
            for event in events:
                self.history.apply(event)

    def seconds_so_far(self) -> float:
        """How long the run was going before it was resumed."""
        seconds = 0.0
        previous = None
        for event in self._earlier:
            if event.time is None:
                continue
            if previous is not None and not isinstance(event, ev.RunStarted):
                seconds += max(event.time - previous, 0)
            previous = event.time
        return seconds


def _undelivered_posts(events: list[ev.Event]) -> list[ev.Steered]:
    delivered = {event.mark for event in events if isinstance(event, ev.MessageDone)}
    return [event for event in events if is_post(event) and event.message_id not in delivered]
