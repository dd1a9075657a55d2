"""The formats that Cockpit reads."""

from agent_cockpit.core.sources.adk.decoder import AdkDecoder
from agent_cockpit.core.sources.ag_ui.decoder import AgUiDecoder
from agent_cockpit.core.sources.exported import ExportDecoder
from agent_cockpit.core.sources.langgraph.decoder import LangGraphDecoder
from agent_cockpit.core.sources.wire import Decoder, Packet

DECODERS: tuple[type[Decoder], ...] = (ExportDecoder, AgUiDecoder, AdkDecoder, LangGraphDecoder)


def decoder_for(packet: Packet) -> type[Decoder] | None:
    return next((kind for kind in DECODERS if kind.recognises(packet)), None)
