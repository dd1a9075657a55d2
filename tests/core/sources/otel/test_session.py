import gzip
import json

import httpx
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.sources.otel import receiver
from agent_cockpit.core.sources.otel.session import Session
from agent_cockpit.core.store.sqlite import SqliteJournal
from tests.spans import DELEGATION, chat, export, folded
from tests.support import stored, texts, until

JSON = {"Content-Type": "application/json"}
GZIPPED = JSON | {"Content-Encoding": "gzip"}


@pytest.fixture
async def session(monkeypatch):
    monkeypatch.setattr(receiver, "LARGEST_BODY", 1 << 20)
    session = Session(SqliteJournal())
    await session.start("127.0.0.1", 0)
    yield session
    await session.close()


async def post(session, signal="traces", **request):
    async with httpx.AsyncClient(trust_env=False) as client:
        return (await client.post(f"{session.url}/v1/{signal}", **request)).status_code


async def test_a_retried_export_counts_once_whether_gzipped_or_chunked(session):
    body = json.dumps(export(*DELEGATION)).encode()

    async def chunks():
        yield body[:100]
        yield body[100:]

    assert await post(session, content=gzip.compress(body), headers=GZIPPED) == 200
    assert await post(session, content=chunks(), headers=JSON) == 200
    assert session.traces.span_count == len(DELEGATION)


async def test_a_span_has_the_same_id_in_protobuf_and_in_json(session):
    message = ExportTraceServiceRequest()
    message.resource_spans.add().scope_spans.add().spans.add(trace_id=b"\xaa", span_id=b"\xc1")
    headers = {"Content-Type": "application/x-protobuf"}
    assert await post(session, content=message.SerializeToString(), headers=headers) == 200
    assert await post(session, json=export(DELEGATION[0])) == 200
    assert session.traces.span_count == 1


@pytest.mark.parametrize(
    ("status", "body", "headers"),
    [
        (403, b"{}", JSON | {"Origin": "https://example.com"}),
        (415, b"{}", {"Content-Type": "text/plain"}),
        (413, gzip.compress(b" " * (2 << 20), mtime=0), GZIPPED),
        (400, b"not gzip", GZIPPED),
        (400, b'{"resourceSpans": 3}', JSON),
        (400, b"\xff\xff", {"Content-Type": "application/x-protobuf"}),
    ],
    ids=["web page", "type", "size", "gzip", "shape", "protobuf"],
)
async def test_a_bad_request_is_refused_and_the_user_is_told(session, status, body, headers):
    warnings = []
    session.on_warning = warnings.append
    assert await post(session, content=body, headers=headers) == status
    assert len(warnings) == 1
    assert await post(session, "metrics", json={}) == 200


async def test_a_busy_port_is_a_clear_error(session):
    port = httpx.URL(session.url).port
    with pytest.raises(InputError, match=f"Port {port} is in use"):
        await Session(SqliteJournal()).start("127.0.0.1", port)


async def test_a_straggler_rewrites_the_stored_thread(session):
    await post(session, json=export(*DELEGATION[1:]))
    await until(lambda: session.conversations.all)
    await post(session, json=export(DELEGATION[0]))
    await until(has_both_replies)


def has_both_replies():
    said = texts(folded(stored("tides")[0])["transcript"], "assistant")
    return said == ["I'll ask.", "They reach 16 m."]


async def test_turns_with_no_id_are_one_conversation_only_if_one_goes_on_from_the_other(session):
    history = [("user", "Hi."), ("assistant", "Hello.")]
    turns = [
        chat("c1", "", 1, 2, "Hi.", "Hello.", trace="01"),
        chat("c2", "", 3, 4, "Other.", "Yes.", trace="02"),
        chat("c3", "", 5, 6, "More?", "No.", history=history, trace="03"),
    ]
    await post(session, json=export(*turns))
    await until(lambda: session.conversations.all)
    assert [len(each.turns) for each in session.conversations.all] == [2, 1]
