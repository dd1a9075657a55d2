"""Ordinary ADK apps on `adk web`, in both schemas of its trace, and on `adk api_server`."""

import json
import uuid
from contextlib import ExitStack
from unittest import mock

import httpx
import pytest

from tests.servers.conftest import NO_TELEMETRY, serving
from tests.support import child, cockpit, statuses, texts

pytestmark = pytest.mark.real_server
TOKENS_A_CALL = 130


def serve(factory, command):
    options = "--no-reload --session_service_uri memory:// --artifact_service_uri memory://"
    command = f"adk {command} --host 127.0.0.1 --port {{port}} {options} ordinary"
    return serving("adk", factory, command, "/list-apps")


@pytest.fixture(scope="module", params=["2", "1"], ids=["schema 2", "schema 1"])
def web(request, tmp_path_factory):
    # The server keeps its spans in memory. With no exporter set, none leaves it.
    tracing = {"OTEL_SDK_DISABLED": "false", "ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN": request.param}
    with ExitStack() as stack:
        with mock.patch.dict(NO_TELEMETRY, tracing):
            served = stack.enter_context(serve(tmp_path_factory, "web"))
        yield served


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with serve(tmp_path_factory, "api_server") as served:
        yield served


class Session:
    """A new session of an app, and the requests that its models have logged since."""

    def __init__(self, served, app):
        self.id = uuid.uuid4().hex
        self._served = served
        self._app = app
        self._log = served.gate.with_name("requests.jsonl")
        self._log.write_text("")
        self.call("POST", "", {"sessionId": self.id})

    def call(self, method, where, body=None):
        url = f"{self._served.url}/apps/{self._app}/users/user/sessions{where}"
        return httpx.request(method, url, json=body, trust_env=False).raise_for_status().json()

    def events(self):
        return self.call("GET", f"/{self.id}")["events"]

    def command(self, *arguments):
        place = [self._served.url, "--agent", self._app, "--thread", self.id]
        return cockpit("attach", *place, *arguments, "--json")

    def attach(self, *arguments):
        return json.loads(self.command(*arguments).stdout)

    def logged(self):
        return [json.loads(line) for line in self._log.read_text().splitlines()]


def visits(report):
    return [(visit["name"], visit["status"]) for visit in report["visits"]]


def sent_texts(report, request):
    owners = [report["transcript"], *(each["messages"] for each in report["children"])]
    by_id = {each["id"]: each for owner in [*owners, request["messages"]] for each in owner}
    sent = [by_id[id] for id in request["saw"]]
    return "\n".join(each["text"] for each in sent if each["text"] and each["role"] != "tool")


@pytest.mark.parametrize("app", ["helped", "staged", "fanned", "typed"])
def test_requests_and_tokens_are_those_that_the_models_logged(web, app):
    session = Session(web, app)
    report = session.attach("go")
    logged = session.logged()
    reported = [
        (each["agent"], each["instruction"], each["tools"], sent_texts(report, each))
        for each in report["requests"]
    ]
    truth = [
        (each["agent"], each["instruction"], each["tools"], "\n".join(each["texts"]))
        for each in logged
    ]
    assert sorted(reported) == sorted(truth)
    assert all(each["exact"] for each in report["requests"])
    assert report["usage"]["total_tokens"] == TOKENS_A_CALL * len(logged)
    assert report["usage"]["complete"]


def test_an_agent_tool_is_a_child_with_its_own_children(web):
    report = Session(web, "helped").attach("go")
    assert statuses(report) == [("office", "complete"), ("clerk", "complete")]
    assert child(report, "office")["result"] == "Signed: 9 m."
    assert texts(child(report, "office")["messages"], "tool") == ["9 m", "The chart is from 2020."]
    assert texts(report["transcript"], "assistant")[-1] == "Sail."


def test_attaching_again_repeats_nothing_and_a_new_journal_gets_it_all(web, monkeypatch, tmp_path):
    session = Session(web, "helped")
    first = session.attach("go")
    again = session.attach()
    monkeypatch.setenv("COCKPIT_HOME", str(tmp_path / "another"))
    for later in (again, session.attach()):
        assert later["usage"] == first["usage"]
        assert statuses(later) == statuses(first)
        assert visits(later) == visits(first)
        assert [each["exact"] for each in later["requests"]] == [True] * 6


def test_the_trace_names_an_agent_that_raised_before_it_spoke(web, monkeypatch, tmp_path):
    session = Session(web, "breaking")
    live = session.attach("go")
    assert live["visits"][-1]["error"] == "RuntimeError: no quota"
    monkeypatch.setenv("COCKPIT_HOME", str(tmp_path / "another"))
    for report in (live, session.attach()):
        assert report["outcome"] == "error"
        assert visits(report) == [("first", "complete"), ("second", "failed")]


def test_a_retried_node_has_a_failed_visit_and_keeps_its_answer(web):
    report = Session(web, "flow").attach("go")
    tries = [visit for visit in report["visits"] if visit["name"] == "prices"]
    assert [visit["status"] for visit in tries] == ["failed", "complete"]
    assert child(report, "prices")["result"] == "Thirty euros."
    assert tries[0]["error"] == "RuntimeError: overloaded"
    assert tries[1]["usage"]["complete"]
    assert (report["outcome"], report["usage"]["complete"]) == ("success", False)


def test_no_requests_asks_for_no_trace(web):
    log = web.gate.with_name("server.log")
    Session(web, "helped").attach("go")
    before = log.read_text().count("debug/trace")
    assert before
    report = Session(web, "helped").attach("go", "--no-requests")
    assert (report["requests"], report["children"]) == ([], [])
    assert log.read_text().count("debug/trace") == before


def test_without_a_trace_only_an_agent_tool_makes_the_total_incomplete(api):
    report = Session(api, "typed").attach("go")
    assert report["usage"]["total_tokens"] == 2 * TOKENS_A_CALL
    assert not report["usage"]["complete"]
    assert [each["agent"] for each in report["usage_by_agent"]] == ["seller", "valuer"]
    assert not any(each["exact"] for each in report["requests"])


def test_a_summary_shows_at_once_and_a_rewind_brings_back_what_it_replaced(api):
    session = Session(api, "compacted")
    session.attach("one")
    report = session.attach("two")
    assert [each["removed"] for each in report["transcript"]] == [*["summarized"] * 4, None]
    assert report["usage"]["total_tokens"] == 3 * TOKENS_A_CALL

    second_turn = session.events()[2]["invocationId"]
    session.call("POST", f"/{session.id}/rewind", {"rewindBeforeInvocationId": second_turn})
    left = session.attach()["transcript"]
    assert [(each["text"], each["removed"]) for each in left] == [("one", None), ("Yes.", None)]


def test_input_state_and_config_reach_the_session(api):
    session = Session(api, "staged")
    flags = ["--input", '{"street": "Elm"}', "--state", '{"buyer": "Ann"}', "--config", '{"a": 1}']
    report = session.attach(*flags)
    assert json.loads(session.logged()[0]["texts"][0]) == {"street": "Elm"}
    assert session.logged()[-1]["instruction"].startswith("Advise Ann:")
    assert session.events()[0]["customMetadata"] == {"a": 1}
    assert report["state"]["buyer"] == "Ann"


def test_the_calls_of_one_reply_are_answered_together_each_in_its_own_way(api):
    session = Session(api, "waiting")
    pay, book = (question["id"] for question in session.attach("go")["pending"])
    assert "Answer these too" in session.command("--deny", pay).stderr

    report = session.attach("--deny", pay, "--answer", f'{book}={{"days": 2}}')
    rejected, booked = texts(report["transcript"], "tool")
    assert "rejected" in rejected
    assert booked == "booked {'days': 2}"
    (signature,) = report["pending"]
    report = session.attach("--answer", f"{signature['id']}=signed")
    assert (report["outcome"], visits(report)) == ("success", [("clerk", "complete")])
