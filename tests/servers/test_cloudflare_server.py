"""Attaches to a Worker under the real `wrangler dev`."""

import asyncio
import json
import uuid
from contextlib import asynccontextmanager

import httpx
import pytest

from agent_cockpit.core.driver import Answer
from agent_cockpit.core.errors import InputError, ServerError
from agent_cockpit.core.sources.cloudflare import sockets
from agent_cockpit.core.sources.connect import connect
from agent_cockpit.core.sources.live.http import Server
from tests.servers.attached import GuardedView, Proxy
from tests.servers.conftest import serving
from tests.support import cockpit, report_of, texts, until

pytestmark = pytest.mark.real_server

SLOW = {"say": "CHILD " + " ".join(f"word{number}" for number in range(30)), "pace": 100}
ENDLESS = {"say": "CHILD " + "on " * 2000, "pace": 100}
PUBLISH = {"tool": "publish", "id": "pub"}


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    command = (
        "node node_modules/.bin/wrangler dev --local --ip 127.0.0.1 --port {port} "
        "--inspector-port 0 --show-interactive-dev-session=false"
    )
    ready = "/agents/assistant/ready/get-messages"
    with serving("cloudflare", tmp_path_factory, command, ready) as served:
        yield served.url


@pytest.fixture
def path():
    return f"/agents/assistant/{uuid.uuid4().hex}"


@pytest.fixture
def url(worker, path):
    return worker + path


def ask(id, *steps):
    return {"tool": "ask", "id": id, "steps": list(steps)}


def says(text, *calls):
    return {"say": text, "calls": list(calls)} if calls else {"say": text}


def turn(*calls):
    return json.dumps({"steps": [says("Asking.", *calls), says("Done.")]})


def family(id, last=None):
    """A child, a grandchild and a great-grandchild."""
    third = ask("third", last or says(f"CHILD of {id}."))
    second = ask("second", says("CHILD two.", third), says("CHILD two ends."))
    return ask(id, says("CHILD one.", second), says("CHILD one ends."))


@asynccontextmanager
async def attached(url, watch=False, headers=None):
    offer = await connect(Server(url, headers or {}), None, None, "user")
    driver = await offer.open(offer.thread_meant(None), watch=watch)
    view = GuardedView()
    try:
        await driver.open(view.apply, attended=True)
        yield driver, view
    finally:
        await driver.close()
    assert not [leak for leak in view.leaks if leak.startswith("CHILD")]


def replies(view):
    return texts(report_of(view)["transcript"], "assistant")


def tree(view):
    return sorted((each["depth"], each["status"]) for each in report_of(view)["children"])


def is_speaking(view):
    return any(len(text.split()) > 3 for text in view.said_by("TeamMember"))


def rules(view):
    return [finding["rule"] for finding in report_of(view)["findings"]]


def elsewhere(url):
    """The same thread, under a URL that the journal does not know."""
    return url.replace("127.0.0.1", "localhost")


async def test_children_show_at_any_depth_live_from_the_journal_and_from_history(url):
    async with attached(url) as (driver, live):
        await driver.send(turn(family("a"), family("b")))
    async with attached(url) as (_, again), attached(elsewhere(url)) as (_, history):
        pass
    for view in (live, again, history):
        assert view.outcome == "success"
        assert len(view.runs) == 1
        assert replies(view) == ["Asking.", "Done."]
        assert tree(view) == [(depth, "complete") for depth in (1, 1, 2, 2, 3, 3)]
        assert sorted(view.said_by("TeamMember")) == sorted(live.said_by("TeamMember"))
        assert all(child.call for child in view.children.all)
        assert rules(view) == []
    assert {"CHILD of a.", "CHILD of b."} <= set(live.said_by("TeamMember"))


async def test_more_children_than_sockets_still_show_all_of_theirs(url, monkeypatch):
    monkeypatch.setattr(sockets, "MOST_CHILD_SOCKETS", 1)
    opened = []
    counts = []
    socket = Server.socket

    @asynccontextmanager
    async def counted(server, where):
        async with socket(server, where) as each:
            opened.append(each)
            counts.append(len(opened))
            try:
                yield each
            finally:
                opened.remove(each)

    monkeypatch.setattr(Server, "socket", counted)
    async with attached(url) as (driver, view):
        await driver.send(turn(family("a"), family("b")))
    assert tree(view) == [(depth, "complete") for depth in (1, 1, 2, 2, 3, 3)]
    assert max(counts) == 2


def test_the_command_answers_an_approval_on_the_thread_of_the_url(url):
    paused = json.loads(cockpit("attach", url, turn(PUBLISH), "--json").stdout)
    assert paused["outcome"] == "interrupted"
    report = json.loads(cockpit("attach", url, "--approve", "all", "--json").stdout)
    assert report["outcome"] == "success"
    assert "Leave out --thread" in cockpit("attach", url, "--thread", "another").stderr


def test_the_command_keeps_the_history_even_when_a_message_is_repeated(url):
    for _ in range(2):
        cockpit("attach", url, "Hello", "--json")
    report = json.loads(cockpit("attach", url, "--json").stdout)
    assert report["source"] == "cloudflare"
    assert texts(report["transcript"]) == ["Hello", "You said: Hello"] * 2
    assert len(httpx.get(f"{url}/get-messages", trust_env=False).json()) == 4


async def test_a_broken_connection_leaves_no_gap_and_no_repeat(worker, path):
    async with Proxy(worker) as proxy, attached(proxy.url + path) as (driver, view):
        sending = asyncio.create_task(driver.send(turn(family("a", SLOW))))
        await until(lambda: any("word3" in text for text in view.said_by("TeamMember")))
        proxy.cut()
        await sending
    assert view.outcome == "success"
    assert replies(view) == ["Asking.", "Done."]
    assert view.said_by("TeamMember").count(SLOW["say"]) == 1
    assert tree(view) == [(1, "complete"), (2, "complete"), (3, "complete")]


async def test_a_turn_that_was_left_is_joined_again(url):
    async with attached(url) as (driver, view):
        sending = asyncio.create_task(driver.send(turn(ask("a", SLOW))))
        await until(lambda: is_speaking(view))
    await sending
    assert view.outcome == "aborted"
    async with attached(url) as (driver, view):
        await driver.wait()
    assert view.outcome == "success"
    assert replies(view) == ["Asking.", "Done."]
    assert view.said_by("TeamMember") == [SLOW["say"]]
    assert tree(view) == [(1, "complete")]


async def test_a_watcher_sees_the_turns_of_others_and_can_speak_too(url):
    async with attached(elsewhere(url), watch=True) as (watcher, view):
        await watcher.send("Hello")
        async with attached(url) as (driver, _):
            await driver.send(turn(family("a")))
        await until(lambda: len(view.runs) == 2 and len(tree(view)) == 3 and not view.running)
    assert replies(view) == ["You said: Hello", "Asking.", "Done."]
    assert [run.outcome for run in view.runs] == ["success", "success"]


@pytest.mark.parametrize("approve", [True, False])
async def test_an_approval_pauses_the_run_and_is_answered_later(url, approve):
    async with attached(url) as (driver, view):
        await driver.send(turn(PUBLISH, PUBLISH | {"id": "other"}))
    assert view.outcome == "interrupted"
    async with attached(url) as (driver, view):
        with pytest.raises(InputError, match="as it is"):
            await driver.resume({id: Answer(args={"steps": [1]}) for id in view.pending})
        await driver.resume({id: Answer(approve=approve) for id in view.pending})
    assert [run.outcome for run in view.runs] == ["interrupted", "success"]
    assert replies(view) == ["Asking.", "Done."]
    result = "Published." if approve else "The user denied this call."
    assert texts(report_of(view)["transcript"], "tool") == [result, result]


async def test_a_pause_beside_a_finished_child_is_answered_by_a_newcomer(url):
    async with attached(url) as (driver, _):
        await driver.send(turn(ask("a", says("CHILD a title.")), PUBLISH))
    async with attached(elsewhere(url)) as (driver, view):
        await driver.resume({id: Answer() for id in view.pending})
    assert [run.outcome for run in view.runs] == ["interrupted", "success"]
    assert tree(view) == [(1, "complete")]


async def test_cancelling_reaches_every_depth(url):
    async with attached(url) as (driver, view):
        sending = asyncio.create_task(driver.send(turn(family("a", ENDLESS))))
        await until(lambda: is_speaking(view))
        driver.stop()
        await sending
    async with attached(elsewhere(url)) as (_, history):
        pass
    for each in (view, history):
        assert each.outcome == "aborted"
        assert [child.exact_status for child in each.children.all] == ["cancelled"] * 3


async def test_one_child_is_stopped_and_the_rest_go_on(url):
    async with attached(url) as (driver, view):
        sending = asyncio.create_task(driver.send(turn(family("a", ENDLESS))))
        await until(lambda: is_speaking(view))
        driver.stop(view.children.all[-1].node.branch)
        await sending
    assert view.outcome == "success"
    assert tree(view) == [(1, "complete"), (2, "complete"), (3, "error")]


async def test_a_failed_turn_is_an_error_also_for_whoever_comes_later(url):
    async with attached(url) as (driver, live):
        await driver.send(json.dumps({"steps": [{"say": "Well now", "fail": "Outage"}]}))
    async with attached(url) as (_, again), attached(elsewhere(url)) as (_, history):
        pass
    for view in (live, again, history):
        assert [(run.outcome, run.error) for run in view.runs] == [("error", "Outage")]


async def test_an_approval_inside_a_child_is_a_finding(url):
    async with attached(url) as (driver, view):
        await driver.send(turn(ask("a", says("CHILD sends it.", PUBLISH))))
    assert view.outcome == "success"
    assert rules(view) == ["unheard-approval"]


async def test_a_call_id_that_is_used_again_is_a_finding(url):
    async with attached(url) as (driver, live):
        await driver.send(turn(ask("call_0", says("CHILD tides."))))
        await driver.send(turn(ask("call_0", says("CHILD volcanoes."))))
    async with attached(elsewhere(url)) as (_, history):
        pass
    assert rules(live) == rules(history) == ["stale-answer"]


async def test_a_key_goes_with_every_socket(worker):
    url = f"{worker}/agents/assistant/locked-{uuid.uuid4().hex}"
    async with attached(url, headers={"X-Key": "open-sesame"}) as (driver, view):
        await driver.send(turn(family("a")))
    assert len(tree(view)) == 3
    assert "--header" in cockpit("attach", url, "Hello").stderr


async def test_a_wrong_class_is_named_as_the_cause(worker):
    server = Server(f"{worker}/agents/nobody/thread", {})
    with pytest.raises(ServerError, match="no such class"):
        await connect(server, None, None, "user")
    await server.close()
