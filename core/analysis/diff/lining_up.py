"""Pairs the streams of two threads, and the points of each pair of streams."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace

from agent_cockpit.core.analysis.diff.points import Kind, Point, Position, StreamPoints
from agent_cockpit.core.analysis.diff.thread import ComparedThread
from agent_cockpit.core.formats.json import Json, finite
from agent_cockpit.core.view.streams import Child, Stream

_SETTINGS: tuple[Kind, ...] = ("instruction", "model", "tools")


@dataclass(slots=True, eq=False)
class Row:
    """A Row is a point with its counterpart. Either is None if that thread lacks it."""

    section: "Section" = field(repr=False)
    a: Point | None
    b: Point | None
    differs: bool
    is_cause: bool = False
    """It differs although all that fed it is equal."""

    @property
    def point(self) -> Point:
        either = self.a or self.b
        assert either is not None
        return either

    def as_json(self) -> Json:
        return {
            "agent": self.point.agent,
            "kind": self.point.kind,
            "a": self.a.value if self.a else None,
            "b": self.b.value if self.b else None,
            "path": list(self.section.path),
            "cause": self.is_cause,
        }


@dataclass(slots=True, eq=False)
class Section:
    """A Section is a stream with its counterpart, and their rows in order."""

    a: Stream
    b: Stream
    above: "Section | None" = None
    path: tuple[str, ...] = ()
    """The names of the children that lead to it. Namesakes are numbered."""
    rows: list[Row] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class _ChildPair:
    a: Child | None
    b: Child | None

    @property
    def child(self) -> Child:
        either = self.a or self.b
        assert either is not None
        return either


def line_up(a: ComparedThread, b: ComparedThread) -> list[Section]:
    """Each section comes before those of its children, whatever order they ran in."""
    sections = []
    waiting = [Section(a.view.parent, b.view.parent)]
    while waiting:
        section = waiting.pop()
        sections.append(section)
        section.rows = _rows_of(section, a, b)
        waiting.extend(reversed(list(_sections_below(section, a, b))))
    return sections


def _sections_below(section: Section, a: ComparedThread, b: ComparedThread) -> Iterator[Section]:
    """A child that has no counterpart is a row of its owner's section."""
    namesakes: Counter[str] = Counter()
    briefs = {child: a.brief_of(child) for child in section.a.children}
    briefs |= {child: b.brief_of(child) for child in section.b.children}
    for pair in _pair_children(section.a.children, section.b.children, briefs):
        label = pair.child.name
        namesakes[label] += 1
        if namesakes[label] > 1:
            label = f"{label} #{namesakes[label]}"
        if pair.a and pair.b:
            yield Section(pair.a, pair.b, section, (*section.path, label))
        else:
            section.rows.append(Row(section, _lone(pair.a, a), _lone(pair.b, b), differs=True))


def _lone(child: Child | None, thread: ComparedThread) -> Point | None:
    if child is None:
        return None
    began = child.phases[0].began if child.phases else child.began
    return Point(child, "child", child.name, thread.summary_of(child), Position(began.number, 0))


def _pair_children(
    of_a: list[Child], of_b: list[Child], briefs: dict[Child, str]
) -> list[_ChildPair]:
    """By the best likeness first. Children that are alike in the same way pair in order."""
    likenesses: list[Callable[[Child], Hashable]] = [
        lambda child: (_name_path(child), briefs[child], child.answer),
        lambda child: (_name_path(child), briefs[child]),
        _name_path,
    ]
    in_a = _in_steady_order(of_a)
    free_in_b = dict.fromkeys(_in_steady_order(of_b))
    partners: dict[Child, Child] = {}
    for likeness in likenesses:
        alike: defaultdict[Hashable, deque[Child]] = defaultdict(deque)
        for child in free_in_b:
            alike[likeness(child)].append(child)
        for child in in_a:
            candidates = None if child in partners else alike.get(likeness(child))
            if candidates:
                partners[child] = candidates.popleft()
                del free_in_b[partners[child]]
    pairs = [_ChildPair(child, partners.get(child)) for child in in_a]
    return pairs + [_ChildPair(None, child) for child in free_in_b]


def _name_path(child: Child) -> tuple[str, ...]:
    """Its name, under those of the groups between it and its owner."""
    names = [child.name]
    node = child.node.above
    while node and node.branch and not node.child:
        names.insert(0, node.name)
        node = node.above
    return tuple(names)


def _in_steady_order(children: list[Child]) -> list[Child]:
    """Children appear in whatever order they first spoke, which changes from run to run."""
    call_order = {}
    for reply in {child.call.entry for child in children if child.call}:
        for number, call in enumerate(reply.calls):
            call_order[call] = reply.number, number

    def place(child: Child) -> tuple[tuple[str, ...], tuple[int, int], str]:
        asked = call_order.get(child.call, (0, 0)) if child.call else (0, 0)
        return _name_path(child), asked, child.brief

    return sorted(children, key=place)


def _rows_of(section: Section, a: ComparedThread, b: ComparedThread) -> list[Row]:
    """In the first thread's order. What only the second has follows what it follows there."""
    points_a = StreamPoints(a, section.a).points
    keys_in_a = {point.key for point in points_a}
    partners: dict[Hashable, Point] = {}
    extras_after: defaultdict[Hashable, list[Point]] = defaultdict(list)
    last_shared: Hashable = None
    for point in StreamPoints(b, section.b).points:
        if point.key in keys_in_a:
            partners[point.key] = point
            last_shared = point.key
        else:
            extras_after[last_shared].append(point)

    rows = [_row(section, None, extra) for extra in extras_after[None]]
    for point in points_a:
        partner = partners.get(point.key)
        if partner and point.kind == "request":
            rows.append(_request_row(section, point, partner, a, b))
        else:
            rows.append(_row(section, point, partner))
        rows.extend(_row(section, None, extra) for extra in extras_after.get(point.key, ()))
    return [row for row in rows if _tells_something(row)]


def _row(section: Section, a: Point | None, b: Point | None) -> Row:
    differs = a is None or b is None or finite(a.value) != finite(b.value)
    return Row(section, a, b, differs)


def _request_row(
    section: Section, a: Point, b: Point, thread_a: ComparedThread, thread_b: ComparedThread
) -> Row:
    """A request's row holds what it adds to the last one, unless the two kept different starts."""
    assert a.request is not None
    assert b.request is not None
    if a.request.call.kept != b.request.call.kept:
        a = replace(a, value=thread_a.messages_of(a.request.sent()))
        b = replace(b, value=thread_b.messages_of(b.request.sent()))
    # Parallel work reaches some frameworks' requests in the order in which it finished.
    return Row(section, a, b, differs=sorted(a.value) != sorted(b.value))


def _tells_something(row: Row) -> bool:
    """What one thread does not record is unknown, and not a difference."""
    kind = row.point.kind
    if kind in _SETTINGS or kind == "request":
        if not (row.a and row.a.request and row.b and row.b.request):
            return False
        if kind == "request":
            return _are_known_alike(row.a, row.b)
        return row.a.value is not None and row.b.value is not None
    values = [point.value for point in (row.a, row.b) if point]
    # A reply that only makes calls has no text, and a call that is open has no result.
    return any(value not in (None, "") for value in values)


def _are_known_alike(a: Point, b: Point) -> bool:
    assert a.request is not None
    assert b.request is not None
    if a.request.call.basis != b.request.call.basis:
        return False
    return a.request.is_verbatim == b.request.is_verbatim
