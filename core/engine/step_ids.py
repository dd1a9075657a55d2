"""Step ids: the only code that builds one or takes one apart.

An id says where in a run something happened. It is the same whenever and wherever the run is
repeated, whichever arm finishes first. Journals hold this text, so it must never change.

    3/brief                          The path of the root agent `brief`, in the thread's third run
    3/brief/1:research/2:numbers     Each agent below it, with the slot that its parent gave it
    3/brief/1:research/2:numbers~1   The same child, after the user has retried it once
    3/@<agent id>/<ticket>:chat      A turn of a retained agent, which is not under its caller
    3/brief/2:writer#4               A step: the fourth slot of the agent at that path
    3/brief/2:writer#4!approval0     A record that goes with a step or a path, named by its suffix
    3/!strict                        A flag of the run as a whole
    fork, fork/plan                  Flags of a thread that is a fork
    episode, command/<token>         Flags of a thread on workers, which belong to no run

An agent's name holds none of `/ : ~ # ! @`, so the text can always be taken apart again.
"""

from hashlib import blake2s
from typing import Literal

Order = Literal["stop", "retry"]
"""What the user can tell one child to do."""

_INBOX = "!inbox"
_ORDER = "!order"
_ASKED = "!asked"
_ENDED = "!ended"
_BEGAN = "!began"
_PROMPT = "#prompt"
_RETAINED = "@"


def short_id(text: str) -> str:
    """An id that is the same whenever, and wherever, a step runs."""
    return blake2s(text.encode(), digest_size=8).hexdigest()


def run_prefix(run: int) -> str:
    """The text that every id of this run starts with."""
    return f"{run}/"


class StepId(str):
    """A step id names an agent's path, one of its steps, or a record that goes with either.

    It is its own stored text. Wrap text from an event or a journal as `StepId(text)`.
    """

    __slots__ = ()

    # Paths

    @classmethod
    def of_root(cls, run: int, root: str) -> "StepId":
        return cls(f"{run_prefix(run)}{root}")

    @classmethod
    def of_turn(cls, run: int, agent_id: str, ticket: str, kind: str) -> "StepId":
        """The path of one turn of a retained agent. The ticket tells it from the other turns."""
        return cls(f"{run_prefix(run)}{_RETAINED}{agent_id}/{ticket}:{kind}")

    def below(self, slot: str, agent: str, retries: int = 0) -> "StepId":
        """The path of an agent that the one at this path runs."""
        if retries:
            return StepId(f"{self}/{slot}:{agent}~{retries}")
        return StepId(f"{self}/{slot}:{agent}")

    # The steps of the agent at this path

    def step(self, slot: str) -> "StepId":
        return StepId(f"{self}#{slot}")

    def prompt(self) -> "StepId":
        """Where the user's message to the root is said."""
        return StepId(self + _PROMPT)

    def discarded(self, order: Order) -> "StepId":
        """Where this child's work is thrown away."""
        return self.step(order)

    # Records that go with this step

    def inbox(self) -> "StepId":
        """The messages that were delivered just before it."""
        return StepId(self + _INBOX)

    def approval(self, number: int) -> "StepId":
        """The user's answer on whether it may run. An edit that cannot be used asks again."""
        return StepId(f"{self}!approval{number}")

    def began(self, attempt: int) -> "StepId":
        """The flag that its call has begun, and so may have had its effect."""
        return StepId(f"{self}{_BEGAN}{attempt}")

    def again(self, attempt: int) -> "StepId":
        """The user's answer on whether to repeat an attempt that was cut off."""
        return StepId(f"{self}!again{attempt}")

    def job(self, attempt: int) -> "StepId":
        """One attempt at its call, as it is handed to a worker."""
        return StepId(f"{self}!{attempt}")

    # Records that go with this path

    def order(self) -> "StepId":
        """The flag that the user stopped or retried this child."""
        return StepId(self + _ORDER)

    def asked(self) -> "StepId":
        """The flag that holds the message of this retained turn."""
        return StepId(self + _ASKED)

    def ended(self) -> "StepId":
        """The flag that holds the outcome of this retained turn."""
        return StepId(self + _ENDED)

    # Flags of a whole run

    @classmethod
    def strict(cls, run: int) -> "StepId":
        """The run builds nothing on a limit or a dead fan-out. Older runs lack this, and did."""
        return cls(f"{run_prefix(run)}!strict")

    @classmethod
    def overlap(cls, run: int) -> "StepId":
        """Two agents of the run have worked on one branch at once."""
        return cls(f"{run_prefix(run)}!overlap")

    @classmethod
    def rerun(cls, run: int) -> "StepId":
        """The run is a fork's, and goes through the run of its origin that has the same number."""
        return cls(f"{run_prefix(run)}!rerun")

    # Flags of a fork

    @classmethod
    def lineage(cls) -> "StepId":
        """The flag that holds where the thread came from. The id of its plan starts with this."""
        return cls("fork")

    @classmethod
    def fork_plan(cls) -> "StepId":
        """The flag that holds the origin's record, for as long as it is needed."""
        return cls("fork/plan")

    # Flags of a thread on workers

    @classmethod
    def episode(cls) -> "StepId":
        """The flag that holds the token of the command which last set the thread going."""
        return cls("episode")

    @classmethod
    def receipt(cls, token: str) -> "StepId":
        """The flag that the command with this token has been obeyed or refused."""
        return cls(f"command/{token}")

    # Taking an id apart

    @property
    def is_prompt(self) -> bool:
        return self.endswith(_PROMPT)

    @property
    def is_inbox(self) -> bool:
        return self.endswith(_INBOX)

    @property
    def is_order(self) -> bool:
        return self.endswith(_ORDER)

    @property
    def is_asked(self) -> bool:
        return self.endswith(_ASKED)

    @property
    def is_began(self) -> bool:
        return _BEGAN in self

    @property
    def is_answer(self) -> bool:
        """Whether it holds the user's answer on whether a call may be made."""
        return self.partition("!")[2].startswith(("approval", "again"))

    @property
    def run(self) -> int | None:
        """The number of its run. A flag of the thread has none."""
        number = self.partition("/")[0]
        return int(number) if number.isdecimal() else None

    @property
    def subject(self) -> "StepId":
        """The step or path that this record goes with. Any other id is its own subject."""
        return StepId(self.partition("!")[0])

    @property
    def path(self) -> "StepId":
        """The path of the agent that this id belongs to."""
        return StepId(self.subject.partition("#")[0])

    @property
    def slot(self) -> str:
        """A step's slot in its agent. A path has none."""
        return self.subject.partition("#")[2]

    @property
    def retained_id(self) -> str | None:
        """The id of the retained agent in whose turn this is, if it is in one."""
        below_run = self.partition("/")[2]
        if not below_run.startswith(_RETAINED):
            return None
        return below_run.partition("/")[0].removeprefix(_RETAINED)

    @property
    def turn(self) -> "StepId | None":
        """The path of the retained turn that this is in, if it is in one."""
        if self.retained_id is None:
            return None
        run, agent, turn, *_ = self.path.split("/")
        return StepId(f"{run}/{agent}/{turn}")

    @property
    def ticket(self) -> str:
        """For the path of a retained turn, what tells it from the other turns."""
        return self.rpartition("/")[2].partition(":")[0]

    def agent_names(self) -> list[str]:
        """The agents on the path, from the root or the retained agent down."""
        names = []
        for part in self.path.split("/")[1:]:
            if not part.startswith(_RETAINED):
                without_slot = part.rpartition(":")[2]
                names.append(without_slot.partition("~")[0])
        return names

    def paths_down(self) -> list["StepId"]:
        """Each path that this is under, from the outermost to its own."""
        run, *parts = self.path.split("/")
        paths = []
        path = run
        for part in parts:
            path = f"{path}/{part}"
            if not part.startswith(_RETAINED):
                paths.append(StepId(path))
        return paths

    def is_started_by(self, step: "StepId") -> bool:
        """Whether this is in the child that a step, such as a call of `task`, has started."""
        return self.startswith(f"{step.path}/{step.slot}:")

    def is_under(self, path: str) -> bool:
        """Whether this is that path, or a step or path below it. The path's own flags are not."""
        if not self.startswith(path):
            return False
        following = self[len(path) : len(path) + 1]
        return following in ("", "/", "#")
