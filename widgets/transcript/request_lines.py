"""One model request as sections of text."""

from collections.abc import Mapping

from agent_cockpit.core.analysis.sent import Got
from agent_cockpit.core.analysis.wording import spending, whole_text
from agent_cockpit.core.messages import Handback, Message
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.requests import Request
from agent_cockpit.core.view.streams import Child
from agent_cockpit.core.view.transcript import Entry
from agent_cockpit.widgets.base.sections import Section
from agent_cockpit.widgets.drawing import look


def setting_sections(request: Request) -> list[Section]:
    """What the request held besides messages, and how the call went."""
    facts = [request.model or ""]
    if request.usage:
        facts.append(spending(request.usage))
    texts = {
        "Model": " · ".join(filter(None, facts)),
        "It failed": request.error,
        "Instruction": request.instruction,
        "Tools": ", ".join(request.tools),
    }
    if not request.is_exact and isinstance(request.stream, Child):
        texts["Brief"] = request.stream.brief
    return [Section([(title, look.MUTED)], text) for title, text in texts.items() if text]


def message_section(said: Got, cast: Mapping[str, int]) -> Section:
    if not isinstance(said, Handback):
        return Section(speaker_of(said, cast), whole_text(said))
    heading = [look.named(said.author, cast)]
    if said.failed:
        heading.append((" failed", look.ERROR))
    return Section(heading, said.text)


def speaker_of(said: Entry | Message, cast: Mapping[str, int]) -> list[look.Piece]:
    if said.role == "tool":
        return [("result of ", look.MUTED), (one_line(said.author or "a tool"), look.PLAIN)]
    if isinstance(said, Entry) and said.is_from_user:
        return [("You", look.STRONG)]
    if said.author is None:
        return [(f"{said.role} role", look.MUTED)]
    return [look.named(said.author, cast)]
