from dataclasses import dataclass, field
from typing import NamedTuple

from agent_cockpit.core.branch import Branch, Segment
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.store.codec import as_stored, read_fields


class Pair(NamedTuple):
    label: str
    usage: Usage


@dataclass
class Inner:
    # Events have fields of these names, with other types.
    message: str
    branch: int = 0


@dataclass
class Outer:
    one: Inner | None = None
    many: list[Inner] = field(default_factory=list)
    by_name: dict[str, tuple[Inner, ...]] = field(default_factory=dict)
    pair: Pair | None = None
    fixed: tuple[int, Inner] | None = None
    where: Branch | str = ""


def test_a_dataclass_that_the_codec_has_never_seen_is_read_by_its_types():
    inner = Inner("hello", 3)
    where = (Segment("tool", "a", "1"),)
    value = Outer(inner, [inner], {"a": (inner,)}, Pair("p", Usage(1)), (1, inner), where)
    assert read_fields(Outer, as_stored(value)) == value
    assert read_fields(Outer, as_stored(Outer(where="a"))) == Outer(where="a")
