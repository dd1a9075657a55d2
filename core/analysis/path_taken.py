"""The way that the turn went from agent to agent, or node to node, with its rounds counted."""

from dataclasses import dataclass
from itertools import takewhile

from agent_cockpit.core.view.streams import Stream, Visit

_LONGEST_ROUND = 6


@dataclass(frozen=True, slots=True)
class Leg:
    """A Leg is some stops that were made in order, and how many times running."""

    stops: tuple[str, ...]
    times: int


def path_taken(stream: Stream, since: int) -> list[Leg]:
    """Of the stream's visits from that event on. A single stop is no path."""
    recent = list(takewhile(lambda visit: visit.began.number >= since, reversed(stream.visits)))
    stops = _stops_of(recent[::-1])
    if len(stops) < 2:
        return []
    legs = []
    start = 0
    while start < len(stops):
        leg = _leg_at(stops, start)
        legs.append(leg)
        start += len(leg.stops) * leg.times
    return legs


def _stops_of(visits: list[Visit]) -> list[str]:
    """Nodes that ran in one step are one stop, and one that only arranges others is none."""
    outer = {visit.within for visit in visits}
    steps: list[dict[str, None]] = []
    last_superstep = None
    for visit in visits:
        if visit in outer and not visit.entries:
            continue
        if visit.superstep is None or visit.superstep != last_superstep:
            steps.append({})
        steps[-1][visit.name] = None
        last_superstep = visit.superstep
    return [" + ".join(names) for names in steps]


def _leg_at(stops: list[str], start: int) -> Leg:
    """The round that covers the most stops from here, or else the one stop."""
    best = Leg((stops[start],), 1)
    for length in range(1, _LONGEST_ROUND + 1):
        one_round = stops[start : start + length]
        end = start + length
        while stops[end : end + length] == one_round:
            end += length
        times = (end - start) // length
        if times > 1 and end - start > len(best.stops) * best.times:
            best = Leg(tuple(one_round), times)
    return best
