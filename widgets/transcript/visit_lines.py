"""One visit as a line of a list, and as sections of text."""

from collections.abc import Mapping

from agent_cockpit.core.analysis.wording import path_of, spending
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.streams import Child, Visit, Write
from agent_cockpit.widgets.base.sections import Section
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.drawing.figures import precise_duration, token_figure


def visit_label(visit: Visit, cast: Mapping[str, int], now: float | None) -> list[look.Piece]:
    mark = look.STATUS[visit.status]
    depth = visit.stream.depth if isinstance(visit.stream, Child) else 0
    figures = [precise_duration(visit.elapsed(now))]
    if visit.usage:
        figures.append(f"{token_figure(visit.usage, visit.usage.total_tokens)} tokens")
    if visit.wrote:
        figures.append(f"→ {', '.join(visit.wrote)}")
    return [
        (f"{'  ' * depth}{mark.glyph} ", mark.style),
        look.named(visit.name, cast),
        (f"  {one_line(' · '.join(filter(None, figures)))}", look.MUTED),
    ]


def visit_sections(visit: Visit, now: float | None) -> list[Section]:
    mark = look.STATUS[visit.status]
    facts = [f"In {path_of(visit.stream)}", precise_duration(visit.elapsed(now))]
    if visit.usage:
        facts.append(spending(visit.usage))
    heading = [(f"{mark.glyph} {visit.status}", mark.style)]
    sections = [Section(heading, " · ".join(filter(None, facts)), style=look.MUTED)]
    if visit.error:
        sections.append(Section([("Error", look.MUTED)], visit.error, style=look.ERROR))
    if visit.input not in (None, {}):
        sections.append(Section([("Input", look.MUTED)], as_text(visit.input, indent=2)))
    for key, write in visit.wrote.items():
        sections.append(_write_section(key, write))
    return sections


def _write_section(key: str, write: Write | None) -> Section:
    heading = [("Wrote ", look.MUTED), (one_line(key), look.STRONG)]
    if write is None:
        return Section(heading, "Its messages are in the transcript.", style=look.MUTED)
    return Section(heading, as_text(write.value, indent=2))
