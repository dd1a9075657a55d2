"""Chooses the parts of an app from its seed, and has a kit put them together.

A part is a function of a draft and a kit, which adds its stages to the end of the app. A kit
builds those stages in one framework.
"""

from dataclasses import dataclass, field

from tests.generated.apps.draft import Draft


@dataclass
class Parts:
    ordinary: list = field(default_factory=list)
    bugs: list = field(default_factory=list)
    lookalikes: list = field(default_factory=list)
    endings: list = field(default_factory=list)
    """The bugs and look-alikes after which nothing runs."""
    whole: list = field(default_factory=list)
    """The parts that make an app by themselves."""

    def __add__(self, other):
        return Parts(**{kind: parts + vars(other)[kind] for kind, parts in vars(self).items()})


def compose(kit_class, source, seed, folder):
    """The app of this seed. Its plan and its log go into the folder."""
    draft = Draft(source, seed, folder)
    kit = kit_class(draft)
    chosen = _choose(draft, kit.parts)
    draft.plan.parts = [part.__name__ for part in chosen]
    if chosen[-1] not in kit.parts.endings:
        draft.plan.turns = draft.random.choice((1, 1, 2, 3))
    for part in chosen:
        part(draft, kit)
    app = kit.finish()
    draft.plan.save(folder)
    return app


def _choose(draft, parts):
    special = []
    if draft.maybe(0.5):
        special.append(draft.random.choice(parts.bugs))
    if draft.maybe(0.5):
        special.append(draft.random.choice(parts.lookalikes))
    endings = [part for part in special if part in parts.endings]
    if endings:
        special = endings[:1]
    count = draft.random.randint(0 if special else 1, 3 - len(special))
    chosen = draft.random.sample(parts.ordinary, count) + special
    draft.random.shuffle(chosen)
    for part in chosen:
        if part in parts.whole:
            return [part]
    return sorted(chosen, key=lambda part: part in parts.endings)
