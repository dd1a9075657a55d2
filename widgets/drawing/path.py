"""The path that a run took, as text: `triage → (billing → shipping) ×5`."""

from collections.abc import Mapping

from agent_cockpit.core.analysis.path_taken import Leg
from agent_cockpit.widgets.drawing import look

_ARROW = (" → ", look.MUTED)


def path_pieces(legs: list[Leg], cast: Mapping[str, int]) -> list[look.Piece]:
    pieces: list[look.Piece] = []
    for leg in legs:
        if pieces:
            pieces.append(_ARROW)
        pieces += _leg_pieces(leg, cast)
    return pieces


def path_lines(legs: list[Leg], cast: Mapping[str, int], width: int) -> list[list[look.Piece]]:
    """Broken between stops, to fit the width."""
    lines: list[list[look.Piece]] = [[]]
    for piece in [("path  ", look.MUTED), *path_pieces(legs, cast)]:
        if lines[-1] and look.width_of([*lines[-1], piece]) > width:
            lines.append([])
        lines[-1].append(piece)
    return lines if legs else []


def _leg_pieces(leg: Leg, cast: Mapping[str, int]) -> list[look.Piece]:
    pieces: list[look.Piece] = []
    for stop in leg.stops:
        if pieces:
            pieces.append(_ARROW)
        pieces.append(look.named(stop, cast))
    if leg.times == 1:
        return pieces
    if len(leg.stops) > 1:
        pieces = [("(", look.MUTED), *pieces, (")", look.MUTED)]
    return [*pieces, (f" ×{leg.times}", look.WARNING + look.STRONG)]
