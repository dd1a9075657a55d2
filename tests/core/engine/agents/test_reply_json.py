"""The JSON of a reply is its final answer, and never a draft."""

import pytest
from pydantic import BaseModel

from agent_cockpit import Agent, Map, Sequence
from agent_cockpit.core.engine.agents.state import as_data
from tests.support import agent, run, scripted

DRAFT = 'I first thought:\n```json\n{"ship": true}\n```\n'
FINAL = '```json\n{"ship": false}\n```'


class Verdict(BaseModel):
    ship: bool


@pytest.mark.parametrize(
    "reply",
    [
        '{"ship": false}',
        FINAL,
        f"{DRAFT}But the tests fail. Final answer:\n{FINAL}",
        f'{DRAFT}Final answer: {{"ship": false}}',
        f'{DRAFT}Final answer: **{{"ship": false}}**.',
        f'{{"ship": true}} was my draft.\n{FINAL}',
        f'{DRAFT}```\n{{"ship": false}}\n```\nThat is all.',
        f'{DRAFT}```JSON\r\n{{"ship": false}}\r\n```\r\n',
        f'{DRAFT}```json\n{{"ship": false}}',
        f"{FINAL}\nSee [1], [the log](x) and {{name}}.\n[1] The log",
        f'{FINAL}\nUse it so:\n```python\nverdict = {{"ship": True}}\n```',
        f'```python\nrows["a"]\n```\n{FINAL}',
        f'{FINAL}\nSo {{"ship": false}} it is.',
    ],
)
def test_the_answer_is_the_last_json(reply):
    assert as_data(reply) == {"ship": False}


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        (f"{DRAFT}Final: [1, 2]", [1, 2]),
        (f"{DRAFT}```\n[]\n```", []),
        (f'{DRAFT}```json\n[1, {{"a": 2}}]\n```', [1, {"a": 2}]),
        ("```\n1\n```\nNo:\n```\n2\n```", 2),
        ('```json\n{"code": "```sh\\nls\\n```"}\n```', {"code": "```sh\nls\n```"}),
    ],
)
def test_an_answer_may_be_any_json(reply, value):
    assert as_data(reply) == value


@pytest.mark.parametrize(
    "ending",
    [
        'Final answer: {"ship": fal',
        "Final answer: {ship: false}",
        "```json\n{'ship': False}\n```",
        '```json\n{"why": oops, "inner": {"ship": true}\n```',
        'But {"ship": false} is what I mean.',
        "```json\nfalse\n```",
        '{"a": 1} ' * 5000,
        "[" * 100_000,
    ],
    ids=lambda ending: ending[:30],
)
def test_a_draft_is_not_taken_when_what_follows_is_broken_or_unclear(ending):
    assert as_data(DRAFT + ending) != {"ship": True}


async def test_typed_output_is_the_final_answer_or_is_asked_for_again():
    judge = agent("judge", output="verdict", output_type=Verdict)
    for replies in ([DRAFT + FINAL], [DRAFT + 'Final: {"ship": "maybe"}', FINAL]):
        model = scripted(judge=replies)
        assert (await run(judge, model))["state"] == {"verdict": {"ship": False}}
        assert len(model.requests["judge"]) == len(replies)


async def test_a_map_and_an_instruction_read_the_final_answer_too():
    plan = 'Draft:\n```json\n{"ports": ["a"]}\n```\nFinal:\n```json\n{"ports": ["b", "c"]}\n```'
    visit = Agent("visit", "Visit {item} of {plan.ports}.")
    team = Sequence("all", [agent("plan", output="plan"), Map("each", visit, over="plan.ports")])
    model = scripted(plan=plan)
    await run(team, model)
    assert sorted(request.instruction for request in model.requests["visit"]) == [
        'Visit b of ["b", "c"].',
        'Visit c of ["b", "c"].',
    ]
