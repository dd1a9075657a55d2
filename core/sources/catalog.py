"""The one table of sources. To add a source, give it a row here and its name in `Source`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from agent_cockpit.core.driver import Source
from agent_cockpit.core.sources.adk import advice as adk_advice
from agent_cockpit.core.sources.adk.client import AdkClient
from agent_cockpit.core.sources.adk.decoder import AdkDecoder
from agent_cockpit.core.sources.ag_ui import advice as ag_ui_advice
from agent_cockpit.core.sources.ag_ui.client import AgUiClient
from agent_cockpit.core.sources.ag_ui.decoder import AgUiDecoder
from agent_cockpit.core.sources.cloudflare import advice as cloudflare_advice
from agent_cockpit.core.sources.cloudflare.client import CloudflareClient
from agent_cockpit.core.sources.cloudflare.decoder import CloudflareDecoder
from agent_cockpit.core.sources.cockpit_export import ExportDecoder
from agent_cockpit.core.sources.decoding.decoder import Decoder, Packet
from agent_cockpit.core.sources.langgraph import advice as langgraph_advice
from agent_cockpit.core.sources.langgraph.client import LangGraphClient
from agent_cockpit.core.sources.langgraph.decoder import LangGraphDecoder
from agent_cockpit.core.sources.live.client import Client
from agent_cockpit.core.sources.otel import advice as otel_advice
from agent_cockpit.core.sources.otel.decoder import OtelDecoder

if TYPE_CHECKING:
    from agent_cockpit.core.sources.live.http import Server


@dataclass(frozen=True, slots=True, kw_only=True)
class SourceEntry:
    """An entry holds all that the rest of Cockpit knows about one source."""

    name: Source
    """As `--source` takes it, and as the report gives it."""
    title: str
    decoder: type[Decoder]
    client: "Callable[[Server, str], Client] | None" = None
    """It is given the server and the user. None for a source that has no servers."""
    can_watch: bool = False
    """Whether its client can follow the runs that others start."""
    saved_as: str = ""
    """What `replay` reads of it, besides a server's stream."""
    advice: Mapping[str, str] = field(default_factory=dict)
    """By the id of a rule, how to mend what it finds."""


# The order matters twice. A server is tried as each source from the top, as AG-UI's test for one
# is the loosest. A packet is tried from the bottom, as LangGraph's test for one is the loosest.
_ENTRIES = (
    SourceEntry(
        name="langgraph",
        title="LangGraph",
        decoder=LangGraphDecoder,
        client=LangGraphClient,
        can_watch=True,
        saved_as="a dump of LangGraph's astream",
        advice=langgraph_advice.ADVICE,
    ),
    SourceEntry(
        name="adk",
        title="ADK",
        decoder=AdkDecoder,
        client=AdkClient,
        saved_as="an ADK session",
        advice=adk_advice.ADVICE,
    ),
    SourceEntry(
        name="cloudflare",
        title="Cloudflare Agents",
        decoder=CloudflareDecoder,
        client=CloudflareClient,
        can_watch=True,
        saved_as="the frames of a Cloudflare agent's socket",
        advice=cloudflare_advice.ADVICE,
    ),
    SourceEntry(
        name="ag-ui",
        title="AG-UI",
        decoder=AgUiDecoder,
        client=AgUiClient,
        advice=ag_ui_advice.ADVICE,
    ),
    SourceEntry(
        name="otel",
        title="OpenTelemetry",
        decoder=OtelDecoder,
        saved_as="OTLP JSON",
        advice=otel_advice.ADVICE,
    ),
    SourceEntry(
        name="cockpit",
        title="Cockpit",
        decoder=ExportDecoder,
        saved_as="a Cockpit export",
    ),
)

SOURCES: Mapping[str, SourceEntry] = {entry.name: entry for entry in _ENTRIES}
SERVED: Mapping[str, SourceEntry] = {entry.name: entry for entry in _ENTRIES if entry.client}
"""The sources whose servers `attach` can talk to."""
ADVICE: Mapping[str, Mapping[str, str]] = {entry.name: entry.advice for entry in _ENTRIES}


def decoder_for(packet: Packet) -> type[Decoder] | None:
    for entry in reversed(_ENTRIES):
        if entry.decoder.recognises(packet):
            return entry.decoder
    return None


def served_titles() -> str:
    """For a message: "LangGraph, ADK or AG-UI"."""
    return one_of([entry.title for entry in SERVED.values()])


def one_of(choices: list[str]) -> str:
    if len(choices) == 1:
        return choices[0]
    return f"{', '.join(choices[:-1])} or {choices[-1]}"
