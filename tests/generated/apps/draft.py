"""An app while it is being composed, and the plan that says how to run and judge it."""

import json
import random
from dataclasses import asdict, dataclass, field
from pathlib import Path

from tests.generated.apps.log import Log, Owner
from tests.generated.apps.script import FRESH, Call, Reply, Script

_FIELDS = ("harbour", "ticket", "menu", "lease", "garden", "parcel", "survey", "museum", "ferry")
_JOBS = ("clerk", "scout", "writer", "critic", "guide", "planner", "auditor", "porter")
_WORDS = ("the", "tide", "is", "high", "at", "noon", "café", "42", "€9", "[b]", "and", "so", "潮")


@dataclass
class Bug:
    rule: str
    names: list[str]
    """Its finding must name one of these."""
    allows: list[str]
    """Other rules that may fairly be raised for the same cause."""


@dataclass
class Plan:
    """A Plan is what the generator knows of an app before it runs."""

    parts: list[str] = field(default_factory=list)
    turns: int = 1
    pauses: int = 0
    """How many times in each turn the user approves."""
    outcome: str = "success"
    concurrent: list[str] = field(default_factory=list)
    """The names of visits whose order among themselves is chance."""
    bug: Bug | None = None
    resembles: str | None = None
    """The rule whose bug a healthy part of the app looks like."""

    def save(self, folder):
        Path(folder, "plan.json").write_text(json.dumps(asdict(self), indent=1), "utf-8")

    @classmethod
    def load(cls, folder):
        saved = json.loads(Path(folder, "plan.json").read_text("utf-8"))
        bug = saved.pop("bug")
        return cls(**saved, bug=Bug(**bug) if bug else None)


def app_name(seed):
    return f"seed_{seed}"


class Draft:
    """A Draft holds one app's chance, names, scripts and plan, for its parts to draw on."""

    def __init__(self, source, seed, folder):
        self.source = source
        self.app_name = app_name(seed)
        self.random = random.Random(f"{source} {seed}")
        self.log = Log(folder)
        self.plan = Plan()
        self._names = [f"{field}_{job}" for field in _FIELDS for job in _JOBS]
        self.random.shuffle(self._names)

    def name(self):
        return self._names.pop()

    def maybe(self, chance=0.5):
        return self.random.random() < chance

    def several(self):
        return range(self.random.randint(2, 3))

    def sentence(self):
        return " ".join(self.random.choices(_WORDS, k=self.random.randint(3, 8))) + "."

    def calling(self, *calls):
        """A reply that makes these calls, with or without a word about them."""
        return Reply(self.sentence() if self.maybe() else "", list(calls))

    def lookups(self):
        """Up to two replies, each of which calls `look_up` once or twice."""
        replies = []
        for _ in range(self.random.randint(0, 2)):
            count = self.random.randint(1, 2)
            calls = [Call("look_up", {"query": f"{FRESH}_{n}"}) for n in range(count)]
            replies.append(self.calling(*calls))
        return replies

    def script(self, *replies, owner=Owner.PARENT, name=None):
        """A new speaker. With no replies given, it says one sentence."""
        pace = self.random.choice((0.001, 0.004, 0.01))
        return Script(name or self.name(), replies or [self.sentence()], owner, self.log, pace)

    def plant(self, rule, *names, allows=()):
        self.plan.bug = Bug(rule, list(names), list(allows))

    def resemble(self, rule):
        self.plan.resembles = rule
