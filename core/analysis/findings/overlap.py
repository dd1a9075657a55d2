"""Whether two streams were at work at the same time."""

from typing import NamedTuple

from agent_cockpit.core.view.streams import Child, Stream

_AT_WORK = ("running", "queued", "waiting")


class _Spell(NamedTuple):
    """One stretch of a child's work, from a start to an end."""

    number: int
    """1 for the first."""
    began: int
    ended: int | None


def ran_together(earlier: Stream, earlier_at: int, later: Stream, later_at: int) -> bool:
    """Whether nothing put what the two did at these moments in order."""
    one = _top_apart_from(earlier, later)
    other = _top_apart_from(later, earlier)
    if one is None or other is None:
        return False  # One of them runs the other, and waits for it.
    if "retained" in (one.kind, other.kind):
        return False  # One may have asked the other.
    first = _spell_at(one, earlier_at)
    second = _spell_at(other, later_at)
    if _are_arms_of_one_group(one, other) and first.number == second.number:
        return True  # A quick arm may end before its sibling is first heard of.
    if one.kind == "subgraph":
        # Its end may be reported late or never, so only the other's early start is proof.
        return second.began < earlier_at
    return first.ended is None or first.ended > second.began


def _are_arms_of_one_group(one: Child, other: Child) -> bool:
    group = one.node.above
    return group is not None and group.is_group and group is other.node.above


def _top_apart_from(stream: Stream, other: Stream) -> Child | None:
    shared = set(other.lineage())
    top = None
    for each in stream.lineage():
        if isinstance(each, Child) and each not in shared:
            top = each
    return top


def _spell_at(child: Child, at: int) -> _Spell:
    spell = _Spell(number=0, began=0, ended=0)
    for phase in child.phases:
        moment = phase.began.number
        is_at_work = phase.exact_status in _AT_WORK
        if is_at_work and spell.ended is not None:
            if moment > at:
                break
            spell = _Spell(spell.number + 1, moment, None)
        elif not is_at_work and spell.ended is None:
            spell = spell._replace(ended=moment)
    return spell
