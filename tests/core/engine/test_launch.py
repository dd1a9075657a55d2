"""A thread's requests, and each provider's key, go only where the user sent them."""

from contextlib import closing

import pytest

from agent_cockpit import CockpitError, Sequence, resume, run
from agent_cockpit.core.engine.launch import open_models
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.models import endpoint
from agent_cockpit.core.store.sqlite import SqliteJournal
from tests.core.models.test_native_provider import TEXT, anthropic
from tests.model_server import ModelServer, refusing, saying
from tests.support import agent, journal_bytes

KEY = "sk-4f9c2d71b8e3a650"
TEAM = agent("a", model="openai:big")
MIXED = Sequence("s", [agent("a", model="llamacpp:small"), agent("b", model="openai:big")])


@pytest.fixture
def local(server):
    server.answers = [saying("local")]
    return server


@pytest.fixture
def hosted(monkeypatch):
    """Stands for every provider's own service."""
    with ModelServer() as server:
        server.answers = [saying("hosted")]
        for name, preset in endpoint.PRESETS.items():
            moved = endpoint.Preset(server.url, preset.key_variable, preset.url_variable)
            monkeypatch.setitem(endpoint.PRESETS, name, moved)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield server


def models_asked(server):
    return [request["model"] for request in server.requests]


@pytest.mark.parametrize(("model", "asked"), [("openai:small", "small"), (None, "big")])
async def test_a_thread_stays_at_its_base_url(local, hosted, monkeypatch, model, asked):
    local.answers = [saying("one"), refusing(400), saying("two")]
    await run(TEAM, "1", thread="t", model=model, base_url=local.url)
    monkeypatch.setenv("OPENAI_BASE_URL", hosted.url)
    await run(TEAM, "2", thread="t")
    assert (await resume(TEAM, "t"))["outcome"] == "success"
    assert models_asked(local) == [asked] * 3
    assert hosted.requests == []


@pytest.mark.parametrize("later", ["", "hosted", "no URL"])
async def test_a_thread_given_a_model_stays_where_the_environment_first_put_it(
    local, hosted, monkeypatch, later
):
    monkeypatch.setenv("OPENAI_BASE_URL", local.url)
    await run(TEAM, "1", thread="t", model="openai:small")
    monkeypatch.setenv("OPENAI_BASE_URL", hosted.url if later == "hosted" else later)
    await run(TEAM, "2", thread="t")
    assert models_asked(local) == ["small", "small"]


async def test_a_thread_given_a_model_stays_with_the_providers_own_server(
    local, hosted, monkeypatch
):
    await run(TEAM, "1", thread="t", model="openai:small")
    monkeypatch.setenv("OPENAI_BASE_URL", local.url)
    await run(TEAM, "2", thread="t")
    assert models_asked(hosted) == ["small", "small"]


@pytest.mark.parametrize("model", [None, "openai:big"])
async def test_a_thread_that_the_environment_placed_is_moved_the_same_way(
    local, hosted, monkeypatch, model
):
    monkeypatch.setenv("OPENAI_BASE_URL", hosted.url)
    await run(TEAM, "1", thread="t", model=model)
    monkeypatch.setenv("OPENAI_BASE_URL", local.url)
    await run(TEAM, "2", thread="t", model=model)
    monkeypatch.delenv("OPENAI_BASE_URL")
    await run(TEAM, "3", thread="t", model=model)
    assert len(hosted.requests) == 1
    assert len(local.requests) == 2


async def test_a_remembered_server_serves_only_its_own_provider(local, hosted):
    await run(TEAM, "1", thread="t", model="llamacpp:one", base_url=local.url)
    await run(TEAM, "2", thread="t", model="openai:two")
    await run(TEAM, "3", thread="t", model="llamacpp:three")
    assert models_asked(local) == ["one", "three"]
    assert models_asked(hosted) == ["two"]
    assert KEY not in str([dict(headers) for headers in local.headers])


async def test_a_base_url_alone_moves_the_thread_and_keeps_its_model(local, hosted):
    await run(TEAM, "1", thread="t", model="openai:small")
    await run(TEAM, "2", thread="t", base_url=local.url)
    assert models_asked(local) == ["small"]


async def test_a_changed_team_leaves_the_given_server_only_when_told_to(local, hosted):
    await run(agent("a", model="llamacpp:small"), "1", thread="t", base_url=local.url)
    with pytest.raises(CockpitError, match="--model team"):
        await run(TEAM, "2", thread="t")
    assert hosted.requests == []
    await run(TEAM, "2", thread="t", model="team")
    await run(TEAM, "3", thread="t")
    assert models_asked(hosted) == ["big", "big"]


async def test_one_base_url_for_two_providers_is_refused_also_on_a_worker(local, hosted):
    with pytest.raises(CockpitError, match="--base-url llamacpp=URL"):
        await run(MIXED, "go", base_url=local.url)
    with pytest.raises(CockpitError, match="--base-url llamacpp=URL"):
        open_models(Team(MIXED), None, local.url)
    assert local.requests == []


async def test_a_base_url_may_name_its_provider(local, hosted):
    await run(MIXED, "1", thread="t", base_url=f"llamacpp={local.url}")
    await run(MIXED, "2", thread="t")
    assert models_asked(local) == ["small", "small"]
    assert models_asked(hosted) == ["big", "big"]
    with pytest.raises(CockpitError, match="Did you mean 'llamacpp'"):
        await run(MIXED, "3", base_url=f"lamacpp={local.url}")


@pytest.mark.parametrize("form", ["http://me:{secret}@{place}", "http://{place}?code={secret}"])
async def test_a_url_that_lost_a_credential_is_asked_for_again(local, hosted, monkeypatch, form):
    secret = "c81e728d9d4c2f63"
    url = form.format(secret=secret, place=local.url.removeprefix("http://"))
    local.answers = [refusing(401, f"{secret} is refused"), saying("hi")]
    report = await run(TEAM, "1", thread="t", base_url=url)
    assert "is refused" in report["error"]
    assert secret not in str(report)
    assert secret.encode() not in journal_bytes()
    with pytest.raises(CockpitError, match="whole URL again"):
        await resume(TEAM, "t")
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    assert (await resume(TEAM, "t"))["outcome"] == "success"
    assert local.paths[1] == local.paths[0]
    assert hosted.requests == []


async def test_an_api_version_is_remembered(local):
    await run(TEAM, "1", thread="t", base_url=f"{local.url}?api-version=2")
    await run(TEAM, "2", thread="t")
    assert local.paths == ["/v1/chat/completions?api-version=2"] * 2


@pytest.mark.parametrize("by_variable", [True, False])
async def test_a_native_providers_thread_stays_too(local, hosted, monkeypatch, by_variable):
    local.answers = [anthropic("end_turn", TEXT)]
    monkeypatch.setenv("ANTHROPIC_API_KEY", "anthropic-secret")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", local.url if by_variable else hosted.url)
    base_url = None if by_variable else local.url
    await run(TEAM, "1", thread="t", model="anthropic:m", base_url=base_url)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", hosted.url)
    await run(TEAM, "2", thread="t")
    assert local.paths[1] == local.paths[0]
    assert hosted.requests == []


async def test_a_thread_of_the_first_release_keeps_its_url_for_its_provider(local, hosted):
    await run(TEAM, "1", thread="t", base_url=local.url)
    with closing(SqliteJournal()) as journal:
        settings = {"model": "llamacpp:small", "base_url": local.url, "openai_url": None}
        journal.remember(journal.get("t"), settings)
    await run(TEAM, "2", thread="t", model="openai:other")
    await run(TEAM, "3", thread="t", model="llamacpp:small")
    assert models_asked(local) == ["big", "small"]
    assert models_asked(hosted) == ["other"]
