"""The formats that Cockpit reads."""

from agent_cockpit.core.sources.adk.decoder import AdkDecoder
from agent_cockpit.core.sources.ag_ui.decoder import AgUiDecoder
from agent_cockpit.core.sources.cockpit_export import ExportDecoder
from agent_cockpit.core.sources.decoding.decoder import Decoder, Packet
from agent_cockpit.core.sources.langgraph.decoder import LangGraphDecoder

DECODERS: tuple[type[Decoder], ...] = (ExportDecoder, AgUiDecoder, AdkDecoder, LangGraphDecoder)


def decoder_for(packet: Packet) -> type[Decoder] | None:
    return next((kind for kind in DECODERS if kind.recognises(packet)), None)
