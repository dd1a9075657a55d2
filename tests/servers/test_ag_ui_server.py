"""Threads of several turns on ag-ui-langgraph. Each turn is a new process."""

import json

import pytest

from tests.servers.conftest import serving
from tests.support import cockpit

pytestmark = pytest.mark.real_server
WITH_RAW = ["defaults", "attributed"]


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    command = "python serve_desk.py {port}"
    with serving("ag_ui", tmp_path_factory, command, "/openapi.json") as served:
        yield served


@pytest.fixture(params=[*WITH_RAW, "without-raw"])
def turn(request, desk):
    def take(*arguments):
        thread = ("--thread", request.node.name)
        done = cockpit("attach", f"{desk.url}/{request.param}", *arguments, *thread, "--json")
        assert "AG-UI" not in done.stderr
        return json.loads(done.stdout)

    return take


def test_a_removed_reply_is_marked_and_never_reaches_the_model_again(turn):
    turn("hello")
    turn("withdraw")
    report = turn("again")
    assert [(each["text"], each["removed"]) for each in report["transcript"]] == [
        ("hello", None),
        ("system hello", None),
        ("withdraw", None),
        ("system hello ai withdraw", "removed"),
        ("again", None),
        ("system hello ai withdraw again", None),
    ]


def test_a_failed_run_neither_revives_its_reply_nor_undoes_its_writes(turn):
    turn("hello")
    failed = turn("crash")
    last_visit = failed["visits"][-1]
    assert (last_visit["name"], last_visit["status"]) == ("answer", "failed")
    assert "The desk broke." in last_visit["error"]
    report = turn("again")
    assert report["transcript"][-1]["text"] == "system hello ai crash again"
    assert report["transcript"][-3]["removed"]
    assert report["state"]["turns"] == 3


def test_a_run_has_its_state_its_visits_and_its_usage(turn):
    report = turn("hello", "--state", '{"unit": "metres"}')
    assert (report["state"]["unit"], report["state"]["turns"]) == ("metres", 1)
    assert [visit["name"] for visit in report["visits"]] == ["count", "answer", "guard"]
    assert "turns" in report["visits"][0]["wrote"]
    assert (report["usage"]["total_tokens"], report["usage"]["complete"]) == (10, True)


@pytest.mark.parametrize("turn", WITH_RAW, indirect=True)
def test_a_request_is_exact(turn):
    report = turn("hello")
    (request,) = report["requests"]
    assert (request["exact"], request["instruction"]) == (True, "Be brief.")
    assert request["saw"] == [report["transcript"][0]["id"]]
