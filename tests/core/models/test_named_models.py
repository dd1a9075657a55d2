"""A team's named models: their servers, keys, settings, prices and fallbacks."""

import os
from unittest.mock import patch

import jsonschema
import pytest
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.test import TestModel as OfflineModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from agent_cockpit import CockpitError, ModelConfig, Sequence, Team, load_team
from agent_cockpit.core.engine.team.schema import json_schema
from tests.core.models.test_native_provider import TEXT, anthropic, double, google
from tests.model_server import ModelServer, delta, refusing, saying, stream
from tests.support import agent, journal_bytes, run, texts

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")

KEY = "k3y-0f-the-small-0ne"
CALL = stream(delta("tool_calls", tool_calls=[{"id": "c", "function": {"name": "double"}}]))


@pytest.fixture(autouse=True)
def own_environment():
    with patch.dict(os.environ):
        yield


@pytest.fixture
def other():
    with ModelServer() as running:
        running.answers = [saying("from the other")]
        yield running


def team_of(url, root=None, spec="openai:m", **keys):
    models = {"small": ModelConfig(spec, base_url=url, **keys)}
    return Team(root or agent("a"), model="small", models=models)


def counted(**usage):
    counts = {"prompt_tokens": 1000, "completion_tokens": 100} | usage
    return stream(delta("stop", content="hi"), {"usage": counts})


async def test_a_team_file_gives_a_model_its_server_key_headers_and_settings(server, folder):
    (folder / ".env").write_text(f'export SMALL="{KEY}"\r\nDESK=seven\r\n', encoding="utf-8-sig")
    (folder / "team.yaml").write_text(f"""
root: a
models:
  small:
    spec: openai:qwen3
    base_url: {server.url}
    api_key_env: SMALL
    headers: {{X-Desk: "${{DESK}}"}}
    settings: {{temperature: 0.1, seed: 7, extra_body: {{kwargs: {{think: false, n: 1}}}}}}
agents:
  a:
    instruction: Go.
    model: small
    settings: {{temperature: 0, max_tokens: 9, extra_body: {{kwargs: {{n: 2}}}}}}
""")
    server.answers = [saying(f"Your key is {KEY}")]
    await run(load_team("team.yaml"), None)
    sent = server.requests[0]
    assert [sent[key] for key in ("model", "temperature", "seed")] == ["qwen3", 0, 7]
    assert sent["max_tokens"] == 9
    assert sent["kwargs"] == {"think": False, "n": 2}
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert server.headers[0]["X-Desk"] == "seven"
    assert KEY.encode() not in journal_bytes()


def test_the_schema_for_editors_knows_models_and_settings():
    small = {"spec": "openai:m", "settings": {"extra_body": {"a": [1]}}, "fallback": ["large"]}
    team = {"root": "a", "agents": {}, "models": {"small": small, "large": "openai:l"}}
    jsonschema.validate(team, json_schema())
    small["settings"]["temprature"] = 1
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(team, json_schema())


def test_dotenv_replaces_no_variable_and_never_moves_the_journal(folder):
    os.environ["DESK"] = "mine"
    del os.environ["COCKPIT_HOME"]
    (folder / ".env").write_text("DESK=theirs\nCOCKPIT_HOME=elsewhere\n")
    (folder / "team.yaml").write_text("root: a\nagents: {a: {instruction: Go.}}")
    load_team("team.yaml")
    assert os.environ["DESK"] == "mine"
    assert "COCKPIT_HOME" not in os.environ


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("settings: {temprature: 1}", "Did you mean 'temperature'?"),
        ("settings: {max_tokens: many}", "'max_tokens' is wrong"),
        ("fallback: [smal]", "Did you mean 'small'?"),
        ("fallback: small", "must be a list"),
        ("api_key_env: sk-abc-123", "a variable's name"),
        ("base_url: localhost:80", "must be an address"),
        ("price: {input: 1}", "'output' is missing"),
        ("retries: -1", "'retries'"),
        ("base-url: x", "Did you mean 'base_url'?"),
    ],
)
def test_a_mistake_in_a_model_is_refused_at_its_line(folder, keys, said):
    text = f"models:\n  small:\n    spec: openai:m\n    {keys}\nroot: a\n"
    (folder / "team.yaml").write_text(text + "agents: {a: {instruction: Go.}}")
    with pytest.raises(CockpitError, match=r"^team\.yaml:4: ") as refused:
        load_team("team.yaml")
    assert said in str(refused.value)
    assert "sk-abc" not in str(refused.value)


@pytest.mark.parametrize(
    ("spec", "answer"),
    [
        ("openai:m", saying("hi")),
        ("anthropic:m", anthropic("end_turn", TEXT)),
        ("google:m", google({"text": "hi"})),
    ],
)
async def test_a_models_own_server_gets_only_the_key_that_it_names(server, spec, answer):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY"):
        os.environ[name] = "usual-k3y-123"
    os.environ["SMALL_KEY"] = KEY
    server.answers = [answer]
    await run(team_of(server.url, spec=spec), None)
    await run(team_of(server.url, spec=spec, api_key_env="SMALL_KEY", headers={"X-N": "7"}), None)
    without, named = map(str, server.headers)
    assert "usual-k3y" not in without + named
    assert KEY in named
    assert server.headers[1]["X-N"] == "7"


async def test_a_missing_key_is_refused_by_its_name(server):
    with pytest.raises(CockpitError, match="SMALL_KEY is not set"):
        await run(team_of(server.url, api_key_env="SMALL_KEY"), None)


async def test_a_thread_that_was_given_a_server_stays_on_it(server, other):
    server.answers = [saying("hi")]
    await run(team_of(other.url), None, thread="t", base_url=server.url)
    await run(team_of(other.url), None, thread="t")
    assert len(server.requests) == 2
    assert not other.requests


async def test_a_thread_that_was_given_a_name_does_not_follow_it_to_another_server(server, other):
    server.answers = [saying("hi")]
    await run(team_of(server.url), "small", thread="t")
    for moved in (team_of(other.url), team_of(None, spec="ollama:m")):
        with pytest.raises(CockpitError, match="Give --model again"):
            await run(moved, None, thread="t")
    await run(team_of(other.url), "small", thread="t")
    assert len(other.requests) == 1


async def test_a_forced_call_is_forced_only_until_it_is_made(server):
    server.answers = [CALL, saying("hi")]
    root = agent("a", tools=[double])
    await run(team_of(server.url, root, settings={"tool_choice": "double"}), None)
    assert server.requests[0]["tool_choice"] == {"type": "function", "function": {"name": "double"}}
    assert "tool_choice" not in server.requests[1]


async def test_a_server_that_wants_max_completion_tokens_gets_them_without_a_retry(server):
    wanted = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    server.answers = [refusing(400, wanted), saying("hi")]
    await run(team_of(server.url, settings={"max_tokens": 5}, retries=0), None)
    assert server.requests[1]["max_completion_tokens"] == 5
    assert "max_tokens" not in server.requests[1]


async def test_openrouter_is_asked_to_cache_for_anthropic_and_to_reason_in_its_terms(server):
    server.answers = [saying("hi")]
    settings = {"reasoning_effort": "low"}
    await run(team_of(server.url, spec="openrouter:anthropic/claude", settings=settings), None)
    assert server.requests[0]["cache_control"] == {"type": "ephemeral"}
    assert server.requests[0]["reasoning"] == {"effort": "low"}


async def test_anthropic_is_asked_to_cache_and_a_setting_that_it_lacks_is_warned_of(server):
    server.answers = [anthropic("end_turn", TEXT)]
    settings = {"temperature": 0.5, "max_tokens": 9, "seed": 1, "extra_body": {"mine": 1}}
    spec = "anthropic:claude-sonnet-4-5"
    report = await run(team_of(server.url, spec=spec, settings=settings), None)
    sent = server.requests[0]
    assert [sent[key] for key in ("temperature", "max_tokens", "mine")] == [0.5, 9, 1]
    assert "cache_control" in str(sent)
    assert "no setting 'seed'" in str(report["warnings"])


async def test_google_gets_settings_and_an_extra_body(server):
    server.answers = [google({"text": "hi"})]
    settings = {"seed": 3, "extra_body": {"generationConfig": {"topK": 4}}}
    await run(team_of(server.url, spec="google:gemini-2.5-flash", settings=settings), None)
    config = server.requests[0]["generationConfig"]
    assert [config["seed"], config["topK"]] == [3, 4]


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({}, 0.0024),
        ({"prompt_tokens_details": {"cached_tokens": 500}}, 0.0019),
        ({"cost": 0.75}, 0.75),
        ({"cost": 0}, 0),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, 5.25),
        ({"cost": {"total_cost": 0.5}}, 0.5),
        ({"cost": "free"}, 0.0024),
    ],
)
async def test_a_billed_cost_beats_the_teams_price_which_beats_the_list(server, usage, cost):
    server.answers = [counted(**usage)]
    price = {"input": 2, "output": 4, "cached_input": 1}
    report = await run(team_of(server.url, spec="openai:gpt-5-mini", price=price), None)
    assert report["usage"]["cost"] == pytest.approx(cost)


async def test_a_fallback_takes_over_says_so_and_is_asked_first_for_a_while(server, other):
    server.answers = [refusing(503, "busy")]
    other.answers = [counted()]
    small = {"spec": "openai:s", "base_url": server.url, "retries": 1, "fallback": ["large"]}
    large = {"spec": "openai:l", "base_url": other.url, "fallback": ["small"]}
    root = Sequence("s", [agent("a"), agent("b")])
    report = await run(Team(root, model="small", models={"small": small, "large": large}), None)
    assert texts(report["transcript"]) == ["go", "hi", "hi"]
    assert [len(server.requests), len(other.requests)] == [2, 2]
    assert "large (l) took over from small (s), which failed:" in str(report["warnings"])
    assert [row["model"] for row in report["usage_by_model"]] == ["l"]


async def test_when_the_fallback_fails_too_the_run_fails(server, other):
    server.answers = [refusing(401, "first")]
    other.answers = [refusing(400, "second")]
    fallback = [ModelConfig("openai:l", base_url=other.url)]
    report = await run(team_of(server.url, fallback=fallback), None)
    assert report["outcome"] == "error"
    assert "second" in report["error"]
    assert "first" in str(report["warnings"])


async def test_a_pydantic_ai_model_object_is_a_model():
    model = OfflineModel(custom_output_text="done")
    report = await run(agent("a", tools=[double], model=model), None)
    assert texts(report["transcript"])[-2:] == ["0", "done"]


async def test_a_model_object_need_not_stream():
    model = FunctionModel(lambda *_: ModelResponse([TextPart("whole")]))
    assert texts((await run(agent("a"), model))["transcript"]) == ["go", "whole"]


async def test_a_model_object_serves_run_after_run_and_its_key_is_never_stored(server):
    key = "k3y-0f-an-0bject"
    model = AnthropicModel("m", provider=AnthropicProvider(api_key=key, base_url=server.url))
    server.answers = [refusing(401, f"bad {key}"), anthropic("end_turn", TEXT)]
    assert "HTTP 401: bad" in (await run(agent("a"), model))["error"]
    assert (await run(agent("a"), model))["outcome"] == "success"
    assert key.encode() not in journal_bytes()


@pytest.mark.parametrize(
    ("spec", "answer", "sign"),
    [
        ("openai:m", saying("hi"), "'reasoning_effort': 'high'"),
        ("anthropic:claude-sonnet-4-5", anthropic("end_turn", TEXT), "budget_tokens"),
        ("google:gemini-2.5-flash", google({"text": "hi"}), "thinkingConfig"),
    ],
)
async def test_reasoning_effort_is_put_into_each_providers_terms(server, spec, answer, sign):
    server.answers = [answer]
    await run(team_of(server.url, spec=spec, settings={"reasoning_effort": "high"}), None)
    assert sign in str(server.requests[0])
