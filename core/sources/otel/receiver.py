"""Receives OTLP over HTTP. It is slow to import, so only `trace` does."""

import base64
import errno
import logging
from collections.abc import Callable

from aiohttp import web
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import Json, parse_json
from agent_cockpit.core.sources.decoding.loose_json import mappings

LARGEST_BODY = 64 << 20
"""Bytes, once unpacked."""
_JSON = "application/json"
_PROTOBUF = "application/x-protobuf"
_IDS = ("traceId", "spanId", "parentSpanId")
_SHUTDOWN_SECONDS = 1


class Receiver:
    """A Receiver is the HTTP server to which exporters send. It hands on each export as JSON."""

    def __init__(self, take: Callable[[Json], None], warn: Callable[[str], None]) -> None:
        """`take` raises ValueError for a broken export."""
        self.url = ""
        self._take = take
        self._warn = warn
        app = web.Application(client_max_size=LARGEST_BODY)
        app.router.add_post("/v1/{signal:traces|logs|metrics}", self._answer)
        # A client that speaks no HTTP gets its error, and must not write on the user's screen.
        logger = logging.Logger(__name__, logging.CRITICAL)
        self._runner = web.AppRunner(
            app, access_log=None, logger=logger, shutdown_timeout=_SHUTDOWN_SECONDS
        )

    async def start(self, host: str, port: int) -> None:
        """Port 0 is any free one."""
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, host, port).start()
        except (OSError, UnicodeError) as error:
            await self.stop()
            if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
                raise InputError(
                    f"Port {port} is in use, perhaps by a collector or another cockpit trace. "
                    "Stop that, or choose another with --port."
                ) from error
            raise InputError(
                f"Cannot listen on {host}, port {port}: {error}. Check --host and --port."
            ) from error
        address, port, *_ = self._runner.addresses[0]
        self.url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"

    async def stop(self) -> None:
        await self._runner.cleanup()

    async def _answer(self, request: web.Request) -> web.Response:
        # A browser names the page's origin on every POST, and no exporter does.
        if "Origin" in request.headers:
            return self._refuse(403, "it came from a web page")
        if request.content_type not in (_JSON, _PROTOBUF):
            return self._refuse(415, f"its Content-Type is neither {_PROTOBUF} nor {_JSON}")
        signal = request.match_info["signal"]
        try:
            body = await request.read()
            if signal != "metrics":
                self._take(_export_in(body, request.content_type, signal))
        except web.HTTPRequestEntityTooLarge:
            return self._refuse(
                413,
                f"it unpacks to more than {LARGEST_BODY >> 20} MiB. "
                "Lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE",
            )
        except (ValueError, DecodeError, web.RequestPayloadError):
            return self._refuse(400, f"its body is not OTLP in {request.content_type}")
        empty = b"{}" if request.content_type == _JSON else b""
        return web.Response(body=empty, content_type=request.content_type)

    def _refuse(self, status: int, why: str) -> web.Response:
        text = f"Cockpit refused an export: {why}."
        self._warn(text)
        return web.Response(status=status, text=text)


def _export_in(body: bytes, content_type: str, signal: str) -> Json:
    if content_type == _JSON:
        export = parse_json(body.decode())
        if not isinstance(export, dict):
            raise ValueError("it is not an object")
        return export
    message = ExportTraceServiceRequest() if signal == "traces" else ExportLogsServiceRequest()
    message.ParseFromString(body)
    export = MessageToDict(message, use_integers_for_enums=True)
    _spell_ids_in_hex(export)
    return export


def _spell_ids_in_hex(holder: dict[str, Json]) -> None:
    """Here OTLP's JSON differs from protobuf's own, which has base64."""
    for key, value in holder.items():
        if key in _IDS:
            holder[key] = base64.b64decode(value).hex()
        elif key != "attributes":
            for item in mappings(value):
                _spell_ids_in_hex(item)
